//go:build hardware

package hardware

import (
	"fmt"
	"os/exec"
	"path/filepath"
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
	for framework, site := range map[string]string{"jax": "from in_jax (", "cupy": "from step ("} {
		for form, want := range map[string][]cases.Finding{"healthy": nil, "leak": {{Kind: "growth", Message: site, BytesPerIteration: 16 << 20, Remedy: "Stop keeping"}}} {
			t.Run(framework+"-"+form, func(t *testing.T) {
				t.Parallel()
				path := capturePath(t)
				printed := output(t, "gpumem", "run", "--mem", "6GiB", "--enforce", "--", "gpumem", "trace", "-q", "-o", path, "--",
					"python3", filepath.Join(j.directory, "arrays.py"), framework, form, "100")
				r := cases.Decode(t, []byte(output(t, "gpumem", "report", "--json", path)))
				cases.Case{Iterations: cases.Any, Findings: want}.Check(t, r, []byte(printed))
			})
		}
	}
}
