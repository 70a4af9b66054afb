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
)

const searchLimit = 24 << 30

// within reports whether a larger value is at most 2% larger, or larger by one.
func within(value, larger int64) bool { return larger <= max(value+1, value*102/100) }

func TestTheLargestValueIsFoundInFiveTrials(t *testing.T) {
	hold := fixture(t, "hold.cu")
	waitIdle(t)
	j := copyJobs(t)
	guesses := map[string]int64{"buffers": 1024, "llama_batch": 4, "llama_length": 512, "gpt2": 4, "resnet": 32, "generation": 64}
	room := make(chan struct{}, gpu(t).Free/searchLimit) // so that no time includes a wait for a lease
	for name, guess := range guesses {
		command := []string{"python3", "sized.py", name, "{n}"}
		if name == "buffers" {
			command = []string{hold, "{n}000000"}
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			room <- struct{}{}
			defer func() { <-room }()
			largest := j.search(t, command)
			t.Run("bisection", func(t *testing.T) {
				if fits := j.bisect(t, command, guess); !within(min(fits, largest), max(fits, largest)) {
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
	cmd.Dir, cmd.Stderr = j.directory, t.Output()
	document, err := cmd.Output()
	testrig.Must(t, err)
	answer := decode[struct {
		Largest   int64
		Confirmed bool
		Runs      []trial
	}](t, string(document))
	t.Logf("%+v, in %v", answer, time.Since(start).Round(time.Second))
	if !answer.Confirmed || !slices.Contains(answer.Runs, trial{answer.Largest, true}) || len(answer.Runs) > 5 {
		t.Error("it is unconfirmed, or took too many")
	}
	if !slices.ContainsFunc(answer.Runs, func(r trial) bool { return !r.Fits && within(answer.Largest, r.Value) }) {
		t.Error("no value just above it ran out")
	}
	return answer.Largest
}

// bisect searches as a user would, to the same precision: it doubles a guess until three steps fail, and then halves the gap.
func (j jobs) bisect(t *testing.T, command []string, guess int64) int64 {
	var fits, fails int64
	runs, start := 0, time.Now()
	for ; fails == 0 || !within(fits, fails); runs++ {
		value := (fits + fails) / 2
		if fails == 0 {
			value = max(2*fits, guess)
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
