//go:build dist

package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// newEnvironment returns the bin of one that has the wheel, in a directory whose name has a space.
func newEnvironment(t *testing.T, flags ...string) string {
	python := os.Getenv("TEST_JUPYTER_PYTHON")
	if python == "" {
		testrig.Skip(t, "TEST_JUPYTER_PYTHON doesn't name a Python that has ipykernel")
	}
	bin := filepath.Join(t.TempDir(), "my project", "bin")
	run(t, python, append([]string{"-m", "venv", filepath.Dir(bin)}, flags...)...)
	run(t, filepath.Join(bin, "python"), "-m", "pip", "install", "--quiet", "--no-index", released(t, "*_x86_64.whl"))
	return bin
}

func TestWheelNeedsNoCompiler(t *testing.T) {
	t.Parallel()
	bin, in := newEnvironment(t), onThisMachine(t, "amd64", "PATH=")
	works(t, in, filepath.Join(bin, "gpumem"))
	const program = `
import ctypes, gpumem
with gpumem.trace() as run:
    cuda, made = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(made), 0)
    cuda.cuCtxSetCurrent(made)
    cuda.cuMemAlloc_v2(ctypes.byref(made), 64 << 20)
ledger = run.report["processes"][0]["ledger"]
print(ledger["buffers"], ledger["earlier"], ledger["unexplained"])`
	contains(t, in(filepath.Join(bin, "python"), "-c", program), "67108864 0 0")
}

func TestAJupyterKernelRunsTheMagic(t *testing.T) {
	t.Parallel()
	bin, m := newEnvironment(t, "--system-site-packages"), testrig.NewMachine(t, "gpu\n")
	m.InstallCUDA()
	m.InstallTorch()
	m.File("training.py", string(testrig.Read(t, testrig.Path(t, "test/attach/testdata/training.py"))))
	in := onThisMachine(t, "amd64", "PATH="+bin, "PYTHONPATH="+m.Root, "LD_LIBRARY_PATH="+m.Root)
	type cell struct {
		Status  string
		Outputs []map[string]string
	}
	var cells [4]cell
	shown := filepath.Join(m.Root, "shown.json")
	t.Log(in(filepath.Join(bin, "python"), testrig.Path(t, "test/install/testdata/notebook.py"), shown))
	testrig.Must(t, json.Unmarshal(testrig.Read(t, shown), &cells))
	leak, failure := cells[2], cells[3]
	if leak.Status != "ok" || len(leak.Outputs) != 2 || failure.Status != "error" || len(failure.Outputs) != 1 {
		t.Fatalf("got %.2000v", cells)
	}
	contains(t, leak.Outputs[0]["text/plain"], "grows 3 MiB an iteration", "keep (cell 2, line 2)", "20x cell 3, line 3")
	contains(t, leak.Outputs[0]["text/html"], "<iframe ", `srcdoc="&lt;!`)
	contains(t, leak.Outputs[1]["text/plain"], "42")
	contains(t, in(filepath.Join(bin, "gpumem"), "report", "kept.gpumem"), "out of memory", "at cell 4, line 2")
}
