package attach

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// python has the package, and a stand-in for PyTorch.
func python(s site, args ...string) *exec.Cmd {
	s.InstallTorch()
	cmd := s.Command(testrig.Tool(s, "python3"), args...)
	paths := []string{s.Root, testrig.Path(s, "python"), testrig.Path(s, "test/attach/testdata")}
	cmd.Env = append(cmd.Env, "PYTHONPATH="+strings.Join(paths, ":"), "PYTHONDONTWRITEBYTECODE=1")
	return cmd
}

func TestTheContextManagerFindsTheLeak(t *testing.T) {
	s := newSite(t)
	const program = `
import gpumem, json, os, training
for _ in range(2):
    with gpumem.trace() as run:
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        training.train()
assert "grows 1 MiB" in run.text() and run.html().lower().startswith("<!doctype html")
print(json.dumps(run.report))`
	r := decode(t, testrig.Output(t, python(s, "-c", program)))
	r.grows(t, mib, "train (training.py:")
	if live := r.Processes[0].Tensors.Live; live != 76*mib {
		t.Errorf("%d bytes of tensors", live)
	}
}

func TestABlockThatRaisesHasItsReport(t *testing.T) {
	s := newSite(t)
	const program = `
import gpumem, json, training
try:
    with gpumem.trace("kept.gpumem") as run:
        training.allocator.refuse(1 << 30)
        raise MemoryError
except MemoryError:
    print(json.dumps(run.report))`
	if r := decode(t, testrig.Output(t, python(s, "-c", program))); len(r.Findings) != 1 || r.Findings[0].Kind != "oom" {
		t.Errorf("got %+v", r.Findings)
	}
	testrig.Output(t, s.Command(testrig.Gpumem(t), "report", "kept.gpumem"))
}

func TestMisuseGetsTheCommandsMessage(t *testing.T) {
	s := newSite(t)
	for program, want := range map[string]string{
		"with gpumem.trace(), gpumem.trace(): pass":     "already being recorded",
		"with gpumem.trace('machine'): pass":            "isn't a capture",
		"with gpumem.trace() as run: print(run.report)": "until the block has ended",
	} {
		said, _ := python(s, "-c", "import gpumem\n"+program).CombinedOutput()
		if !strings.Contains(string(said), "Error: ") || !strings.Contains(string(said), want) {
			t.Errorf("%s: %s", program, said)
		}
	}
}
