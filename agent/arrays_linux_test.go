package agent_test

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// traceArrays runs one of arrays.py's jobs, and returns its report, its summary on one line, and its output.
func traceArrays(t *testing.T, job string, pluginFlags ...string) (*report.Report, string, string) {
	m := newMachine(t, "gpu\n")
	headers := strings.TrimSpace(testrig.Output(t, exec.Command("python3", "-c", "import sysconfig; print(sysconfig.get_path('include'))")))
	m.File("cupy/cuda/memory.so", string(testrig.Read(t, testrig.Compile(t, "agent/testdata/cupy_memory.c", "-shared", "-fPIC", "-I"+headers))))
	m.File("xla_cuda_plugin.so", string(testrig.Read(t, testrig.Compile(t, "agent/testdata/pjrt.c", append(pluginFlags, "-shared", "-fPIC")...))))
	cmd := exec.Command("python3", testrig.Path(t, "agent/testdata/arrays.py"), job)
	cmd.Dir = m.Root
	run, output := record(t, m, strictAgent(t, "gcc"), cmd)
	r := report.Summary(run)
	return r, strings.Join(strings.Fields(string(render.Summary(render.Style{Width: 80}, words.Describe(r), ""))), " "), output
}

func TestArraysAreTensors(t *testing.T) {
	for job, want := range map[string]string{
		"jax_leak":             `grows 16 MiB an iteration, from <lambda> .*JAX's pool is full in about 330 more.*Stop keeping the arrays.*temporary 200 MiB a compiled function's.*JAX's pool took 6.00 GiB`,
		"jax_healthy":          `JAX's pool took 6.00 GiB, and tensors never needed more than 280 MiB`,
		"jax_full":             `out of memory for a tensor of 3.00 GiB.*JAX's pool may take only 6.00 GiB, of which arrays had 4.00 GiB.*MEM_FRACTION`,
		"jax_fails_late":       `^gpumem: out of memory for a tensor of 3.00 GiB, at <lambda> \S+ The cause .*arrays had 4.00 GiB`,
		"cupy_retried_healthy": `^gpumem: .*peak`,
		"cupy_leak":            `grows 8 MiB an iteration, from cupy_leak .*A view keeps`,
		"cupy_healthy":         `tensors 16 MiB`,
		"starved":              `The cause is JAX's pool: it held 6.00 GiB.*PREALLOCATE=false.*CuPy holds 70.00 GiB`,
	} {
		t.Run(job, func(t *testing.T) {
			r, summary, output := traceArrays(t, job)
			if !regexp.MustCompile(want).MatchString(summary) || strings.Contains(summary, "PyTorch") {
				t.Error(summary)
			}
			for _, f := range r.Findings {
				if f.Kind != findings.KindNoGPUWork && strings.HasSuffix(job, "healthy") {
					t.Error(summary)
				}
			}
			if own, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64); err == nil && r.Entries[0].Tensors.PeakBytes != own {
				t.Errorf("the peak is %d, and JAX's own %d", r.Entries[0].Tensors.PeakBytes, own)
			}
		})
	}
}

func TestAnUnknownPJRTIsLeftAlone(t *testing.T) {
	if r, summary, _ := traceArrays(t, "jax_leak", "-DMAJOR=1"); r.Entries[0].Tensors != nil || !strings.Contains(summary, "a version that isn't recognised") {
		t.Error(summary)
	}
}
