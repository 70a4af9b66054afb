//go:build hardware

package hardware

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/test/cases"
)

// jobs are copies of test/cases' jobs, in a directory whose name says nothing of this machine, since captures hold it.
type jobs struct {
	directory, pool string
	// flags are for "gpumem trace".
	flags []string
}

func copyJobs(t *testing.T) jobs {
	directory := t.TempDir()
	testrig.Must(t, os.CopyFS(directory, os.DirFS(testrig.Path(t, "test/cases/testdata/jobs"))))
	pool := filepath.Join(directory, "pool.so")
	output(t, "nvcc", "-shared", "-Xcompiler", "-fPIC", filepath.Join(directory, "pool.cu"), "-o", pool, "-lcuda")
	return jobs{directory: directory, pool: pool}
}

// keepBeside saves a job's own figures next to the test's capture.
func keepBeside(t *testing.T, document []byte) {
	testrig.Must(t, os.WriteFile(strings.TrimSuffix(capturePath(t), ".gpumem")+".json", document, 0o644))
}

// trace runs a job, with a fix or none, and returns its report, what it printed, and whether it finished.
func (j jobs) trace(t *testing.T, c cases.Case, fix cases.Fix) (r cases.Report, printed []byte, finished bool) {
	path := capturePath(t)
	command := slices.Concat([]string{"gpumem", "trace", "-q", fmt.Sprint("--holders=", c.Holder != "")}, j.flags, []string{"-o", path, "--", "python3", c.File + ".py", c.Name, fix.Argument})
	if mem := cmp.Or(fix.Mem, c.Mem); mem != "" {
		command = append([]string{"gpumem", "run", "--mem", mem, fmt.Sprint("--enforce=", c.Enforce), "--"}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	var log bytes.Buffer
	cmd.Dir, cmd.Stderr = j.directory, &log
	cmd.Env = append(os.Environ(), "PYTORCH_CUDA_ALLOC_CONF="+fix.AllocConf, "POOL_LIBRARY="+j.pool, "OMP_NUM_THREADS=1")
	printed, err := cmd.Output()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log.String())
		}
	})
	printed = printed[max(bytes.LastIndex(printed, []byte(`{"tensor`)), 0):]
	keepBeside(t, printed)
	return cases.Decode(t, []byte(output(t, "gpumem", "report", "--json", path))), printed, err == nil
}

func (j jobs) checkFix(t *testing.T, c cases.Case, fix cases.Fix) {
	r, _, finished := j.trace(t, c, fix)
	if !finished {
		t.Errorf("it fails even with %q", fix.Remedy)
	}
	for _, f := range r.Findings {
		if f.Kind == c.Findings[0].Kind {
			t.Errorf("with %q: %s", fix.Remedy, f.Message)
		}
	}
}

// The jobs share the card through "gpumem run".
func TestRealJobsAndTheirRemedies(t *testing.T) {
	waitIdle(t)
	j := copyJobs(t)
	for _, s := range cases.Savings {
		t.Run("savings_"+s.Name, func(t *testing.T) {
			t.Parallel()
			checkSavings(t, j, s)
		})
	}
	t.Run("fit", func(t *testing.T) {
		t.Parallel()
		checkFit(t, j, cases.Named("gpt2"))
	})
	for _, c := range cases.All {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			r, printed, finished := j.trace(t, c, cases.Fix{})
			if runsOut := len(c.Findings) > 0 && c.Findings[0].Kind == "oom"; finished == runsOut {
				t.Errorf("it finished: %v", finished)
			}
			c.CheckRoles(t, printed, func(at string) cases.Report {
				return cases.Decode(t, []byte(output(t, "gpumem", "report", "--json", "--at", at, capturePath(t))))
			})
			if c.Holder != "" {
				t.Logf("--holders took %.2f s", r.Processes[0].Tensors.Holders.Spent)
				checkLosses(t, j, c, printed)
			}
			c.Check(t, r, printed)
		})
		for _, fix := range c.Fixes {
			t.Run(c.Name+"-"+cmp.Or(fix.Argument, fix.Mem, "setting"), func(t *testing.T) {
				t.Parallel()
				j.checkFix(t, c, fix)
			})
		}
	}
}

func TestAnotherProcessAndItsRemedy(t *testing.T) {
	waitIdle(t)
	j, c := copyJobs(t), cases.CrowdedOut
	rival := hold(t, gpu(t).Free-8<<30)
	t.Run(c.Name, func(t *testing.T) {
		r, printed, _ := j.trace(t, c, cases.Fix{})
		c.Check(t, r, printed)
	})
	end := func() { _, _ = rival.Parent.Process.Kill(), syscall.Kill(rival.Worker, syscall.SIGKILL) }
	// The job must still be waiting when the rival ends.
	defer time.AfterFunc(5*time.Second, end).Stop()
	j.checkFix(t, c, cases.Fix{Remedy: "gpumem run", Mem: "21GiB"})
}
