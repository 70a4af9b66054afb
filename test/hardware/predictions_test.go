//go:build hardware

package hardware

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/test/cases"
)

type fitAnswer struct {
	Verdict   string
	Processes []struct {
		Need     int64 `json:"need_bytes"`
		Settings []struct {
			AllocConf string `json:"alloc_conf"`
			Reserved  int64  `json:"reserved_peak_bytes"`
		}
	}
}

func fitCapture(t *testing.T, args ...string) (answer fitAnswer) {
	document, _ := exec.Command("gpumem", append([]string{"fit", "--json"}, args...)...).Output() // a no is status 1
	testrig.Must(t, json.Unmarshal(document, &answer))
	return answer
}

// together runs subtests side by side, and waits for them. Each has a capture of its own.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func checkSavings(t *testing.T, j jobs, s cases.Saving) {
	c := cases.Case{File: "savings", Name: s.Name, Mem: s.Mem}
	var guard sync.Mutex
	var whole string
	peaks, runs := map[string]int64{}, map[string]func(*testing.T){}
	for _, change := range append([]cases.Change{{}}, s.Changes...) {
		runs[s.Name+"-"+cmp.Or(change.Argument, "whole")] = func(run *testing.T) {
			_, printed, finished := j.trace(run, c, cases.Fix{Argument: change.Argument})
			if !finished {
				run.Error("it failed")
			}
			guard.Lock()
			defer guard.Unlock()
			peaks[change.Argument] = cases.Read(run, printed).TensorPeak
			if change.Argument == "" {
				whole = fmt.Sprint(fitCapture(run, capturePath(run), "--alloc-conf", "expandable_segments:True").Processes[0].Need - 200*size.MiB)
			}
		}
	}
	together(t, runs)
	c.Enforce = true
	died, _, _ := j.trace(t, c, cases.Fix{Mem: whole})
	document, _ := json.Marshal(peaks) // a map of numbers can't fail
	keepBeside(t, document)
	s.Check(t, died, peaks)
}

// checkFit predicts from one run with the default settings.
func checkFit(t *testing.T, j jobs, c cases.Case) {
	j.trace(t, c, cases.Fix{})
	recorded, runs := capturePath(t), map[string]func(*testing.T){}
	for i, conf := range []string{"", "expandable_segments:True"} {
		p := fitCapture(t, recorded, "--alloc-conf", conf).Processes[0]
		for name, mem := range map[string]int64{"need": p.Need, "less": p.Need * 97 / 100} {
			runs[fmt.Sprint(c.Name, "-", i, "-", name)] = func(t *testing.T) {
				held := c
				held.Enforce = true
				_, _, finished := j.trace(t, held, cases.Fix{AllocConf: conf, Mem: fmt.Sprint(mem)})
				if verdict := fitCapture(t, recorded, "--alloc-conf", conf, "--mem", fmt.Sprint(mem)).Verdict; finished == (verdict == "no") {
					t.Errorf("the verdict was %q, and it finished: %v", verdict, finished)
				}
			}
		}
		runs[fmt.Sprint(c.Name, "-", i, "-reserved")] = func(t *testing.T) {
			_, printed, _ := j.trace(t, c, cases.Fix{AllocConf: conf})
			for _, s := range p.Settings {
				if own := cases.Read(t, printed).ReservedPeak; s.AllocConf == conf && !cases.Near(s.Reserved, own, 1) {
					t.Errorf("%d predicted, and %d reserved", s.Reserved, own)
				}
			}
		}
	}
	together(t, runs)
}

// checkLosses takes what a job printed under --holders.
func checkLosses(t *testing.T, j jobs, c cases.Case, printed []byte) {
	c.Holder = ""
	t.Run(c.Name+"-plain", func(t *testing.T) {
		_, plain, _ := j.trace(t, c, cases.Fix{})
		if got, want := cases.Read(t, printed).Losses, cases.Read(t, plain).Losses; len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("the losses are %v with --holders, and %v without", got, want)
		}
	})
}
