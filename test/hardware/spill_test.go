//go:build hardware

package hardware

import (
	"slices"
	"testing"

	"github.com/gpumem/gpumem/test/cases"
)

// Each job dies under its limit, and must come to the same end in host memory as on the whole card.
func TestJobsOutliveAFullCard(t *testing.T) {
	waitIdle(t)
	j := copyJobs(t)
	for name, c := range map[string]struct {
		cases.Case
		allocConf string
	}{
		"repeatable": {cases.Case{File: "keeping", Name: "hooked", Mem: "1400MiB"}, ""},
		"expandable": {cases.Case{File: "training", Name: "gpt2", Mem: "2800MiB"}, "expandable_segments:True"},
		"trainer":    {cases.Case{File: "training", Name: "large_batch", Mem: "9GiB"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, printed, _ := j.trace(t, c.Case, cases.Fix{AllocConf: c.allocConf, Mem: "12GiB"})
			whole, spilling := cases.Read(t, printed), j
			spilling.flags, c.Enforce = []string{"--spill"}, true
			r, printed, finished := spilling.trace(t, c.Case, cases.Fix{AllocConf: c.allocConf})
			got := cases.Read(t, printed)
			t.Logf("spilled %d MiB; losses %v, and %v on the whole card", r.Processes[0].Spilled>>20, got.Losses, whole.Losses)
			if !finished || r.Processes[0].Spilled == 0 || !cases.Near(got.TensorPeak, whole.TensorPeak, 1) {
				t.Errorf("it finished: %v, with a peak of %d against %d", finished, got.TensorPeak, whole.TensorPeak)
			}
			if name == "repeatable" && !slices.Equal(got.Losses, whole.Losses) {
				t.Error("its results differ")
			}
		})
	}
}

// Here the driver itself refuses, and the program doesn't retry.
func TestAPlainProgramOutlivesAFullCard(t *testing.T) {
	program := fixture(t, "fill.cu")
	waitIdle(t)
	want := output(t, program)
	waitIdle(t)
	hold(t, gpu(t).Free-2<<30)
	run(t, 1, program)
	got, summary := run(t, 0, "gpumem", "trace", "--spill", "-o", capturePath(t), "--", program)
	contains(t, summary, "ran out of memory, and spilled up to")
	if got != want {
		t.Errorf("its sum is %s, and %s on the whole card", got, want)
	}
	balanced(t, "peak")
}
