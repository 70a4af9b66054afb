//go:build hardware

package hardware

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/test/cases"
)

func TestARealSnapshotGetsItsTracesAnswers(t *testing.T) {
	j := copyJobs(t)
	for _, name := range []string{"hooked", "bounded", "gpt2", "gpt2_keeps_logits", "concatenated", "pieces", "wrong_shape"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, path := cases.Named(name), filepath.Join(t.TempDir(), name+".pickle")
			cmd := exec.Command("gpumem", "run", "--mem", c.Mem, "--", "python3", "snapshot.py", path, c.File+".py", c.Name)
			cmd.Dir = j.directory
			printed, _ := cmd.Output() // some run out of memory
			r := cases.Decode(t, []byte(output(t, "gpumem", "report", "--json", "--at", "exit", path)))
			c.Holder, c.Iterations = "", cases.Any
			c.Check(t, r, printed)
			tensors := r.Processes[0].Tensors
			if got, own := fmt.Sprintln(tensors.Live, tensors.Live+tensors.Cached), string(testrig.Read(t, path+".txt")); got != own {
				t.Errorf("allocated and reserved are %s, and PyTorch's own %s", got, own)
			}
		})
	}
}

func TestLeaksInJAXAndCuPy(t *testing.T) {
	j := copyJobs(t)
	for _, c := range cases.Arrays {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			path := capturePath(t)
			framework, form, _ := strings.Cut(c.Name, "-")
			printed := []byte(output(t, "gpumem", "run", "--mem", "6GiB", "--enforce", "--", "gpumem", "trace", "-q", "-o", path, "--",
				"python3", filepath.Join(j.directory, "arrays.py"), framework, form, "100"))
			keepBeside(t, printed)
			c.Check(t, cases.Decode(t, []byte(output(t, "gpumem", "report", "--json", path))), printed)
		})
	}
}

func TestJAXAndCuPyRunOut(t *testing.T) {
	j := copyJobs(t)
	for _, framework := range []string{"jax", "cupy"} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			_, summary := run(t, 1, "gpumem", "run", "--mem", "2GiB", "--enforce", "--", "gpumem", "trace", "-o", capturePath(t), "--",
				"python3", filepath.Join(j.directory, "arrays.py"), framework, "leak", "1000")
			contains(t, summary, "gpumem: out of memory", "The cause is too many tensors", "Stop keeping the arrays")
		})
	}
}
