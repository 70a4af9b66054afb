//go:build hardware

package hardware

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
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

const searchLimit = 24 << 30

// within reports whether a larger value is at most 2% larger, or larger by one.
func within(value, larger int64) bool { return larger <= max(value+1, value*102/100) }

func TestTheLargestValueIsFoundInFiveTrials(t *testing.T) {
	hold := fixture(t, "hold.cu")
	waitIdle(t)
	j := copyJobs(t)
	searches := map[string][]string{"buffers": {hold, "{n}000000"}}
	for _, name := range []string{"llama_batch", "llama_length", "gpt2", "resnet", "generation"} {
		searches[name] = []string{"python3", "sized.py", name, "{n}"}
	}
	room := make(chan struct{}, gpu(t).Free/searchLimit) // so that no time includes a wait for a lease
	for name, command := range searches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			room <- struct{}{}
			defer func() { <-room }()
			largest := j.search(t, command)
			t.Run("bisection", func(t *testing.T) {
				if fits := j.bisect(t, command); !within(min(fits, largest), max(fits, largest)) {
					t.Errorf("it finds %d, against %d", fits, largest)
				}
			})
		})
	}
}

func (j jobs) search(t *testing.T, command []string) int64 {
	type trial struct {
		Value int64
		Fits  bool
	}
	cmd, start := exec.Command("gpumem", append([]string{"fit", "--vary", "n", "--mem", fmt.Sprint(searchLimit), "--json", "--"}, command...)...), time.Now()
	cmd.Dir = j.directory
	answer := decode[struct {
		Largest   int64
		Confirmed bool
		Runs      []trial
	}](t, testrig.Output(t, cmd))
	t.Logf("%+v, in %v", answer, time.Since(start).Round(time.Second))
	if !answer.Confirmed || !slices.Contains(answer.Runs, trial{answer.Largest, true}) || len(answer.Runs) > 5 {
		t.Error("it is unconfirmed, or took too many")
	}
	if !slices.ContainsFunc(answer.Runs, func(r trial) bool { return !r.Fits && within(answer.Largest, r.Value) }) {
		t.Error("no value just above it ran out")
	}
	return answer.Largest
}

// bisect searches as a user would, to the same precision: it doubles the value until three steps fail, and then halves the gap.
func (j jobs) bisect(t *testing.T, command []string) int64 {
	var fits, fails int64
	runs, start := 0, time.Now()
	for ; fails == 0 || !within(fits, fails); runs++ {
		value := (fits + fails) / 2
		if fails == 0 {
			value = max(2*fits, 2)
		}
		cmd := exec.Command("gpumem", "run", "--mem", fmt.Sprint(searchLimit), "--enforce", "--")
		for _, word := range command {
			cmd.Args = append(cmd.Args, strings.ReplaceAll(word, "{n}", fmt.Sprint(value)))
		}
		cmd.Dir, cmd.Env = j.directory, append(os.Environ(), "STEPS=3")
		if cmd.Run() == nil {
			fits = value
		} else {
			fails = value
		}
	}
	t.Logf("%d, in %d runs and %v", fits, runs, time.Since(start).Round(time.Second))
	return fits
}
