//go:build hardware

package hardware

import (
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/testrig"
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

func TestTheLargestValueIsFoundInFiveTrials(t *testing.T) {
	hold := fixture(t, "hold.cu")
	waitIdle(t)
	j := copyJobs(t)
	searches := map[string][]string{"buffers": {hold, "{n}000000"}}
	for _, name := range []string{"llama_batch", "llama_length", "gpt2", "resnet", "generation"} {
		searches[name] = []string{"python3", "sized.py", name, "{n}"}
	}
	for name, command := range searches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd, start := exec.Command("gpumem", append([]string{"fit", "--vary", "n", "--mem", "12GiB", "--json", "--"}, command...)...), time.Now()
			cmd.Dir = j.directory
			var answer struct {
				Largest   int64
				Confirmed bool
				Runs      []struct {
					Value int64
					Fits  bool
				}
			}
			testrig.Must(t, json.Unmarshal([]byte(testrig.Output(t, cmd)), &answer))
			t.Logf("%+v, in %v", answer, time.Since(start).Round(time.Second))
			if !answer.Confirmed || len(answer.Runs) > 5 {
				t.Error("it is unconfirmed, or took too many")
			}
		})
	}
}
