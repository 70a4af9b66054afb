// Package timeline turns the history of a replay into series, named moments and buffers' lifetimes.
package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Process is one process's whole run. Its times are CLOCK_MONOTONIC, in nanoseconds.
type Process struct {
	PID     int
	Command string
	ledger.Placement
	Start, End int64
	Timelines  []*Timeline
	Marks      []history.Mark
	// OmittedMarks were too brief to keep.
	OmittedMarks int64
	// Steps are the main loop's iterations, and Phases what the program was doing. A long run has only its latest.
	Steps, Phases []history.Mark
	Failures      []Failed
}

// Failed is the last of the calls that failed in one way at one place.
type Failed struct {
	*ledger.Failure
	Error string
	Place *callsite.Place
}

// Timeline is one process's use of one device.
type Timeline struct {
	// Entry is at the peak.
	report.Entry
	Samples []history.Sample
	// States is how many the account went through. Samples has them all, unless Sampled.
	States  int64
	Sampled bool
	// Thinned counts the first samples, which are only the landmarks that a thinned capture kept.
	Thinned int
	// Series sum, at each sample, to its Total.
	Series    []Series
	Landmarks []Landmark

	process *replay.Process
	account *ledger.Account
	track   *history.Track
}

// Series is one cause at each sample. Bytes is nil if it is unknown.
type Series struct {
	Name  string
	Bytes []int64
}

// Landmark is a moment that has a name.
type Landmark struct {
	// At is one of the names that --at takes.
	At     string
	Sample int
	// Failure is set if At is AtOOM.
	Failure *ledger.Failure
	moment  ledger.Moment
}

// Processes gives the history of a run that was replayed with WatchFor(at), and past as its observer.
func Processes(run *replay.Run, past *history.History, at string) (all []Process) {
	past.Finish()
	for _, p := range run.Processes {
		seen := past.Of(p.Process)
		whole := Process{PID: p.PID, Command: p.Command, Placement: p.Placement, Start: p.Start, End: p.Time}
		whole.Marks, whole.OmittedMarks = seen.Marks(p.Process)
		whole.Steps = seen.Steps(p.Process, whole.Marks)
		whole.Phases = seen.Phases(whole.Steps)
		for _, f := range p.Failures {
			whole.Failures = append(whole.Failures, Failed{f, event.ErrorName(f.Result), p.Place(f.Stack)})
		}
		for _, a := range p.Devices() {
			whole.Timelines = append(whole.Timelines, timelineOf(p, a, seen, at))
		}
		if len(whole.Timelines)+len(whole.Marks)+len(whole.Failures) > 0 {
			all = append(all, whole)
		}
	}
	return all
}

// Since returns how far into the process's run a time was.
func (p *Process) Since(nanos int64) time.Duration { return time.Duration(max(nanos-p.Start, 0)) }

func timelineOf(p *replay.Process, a *ledger.Account, seen *history.Process, at string) *Timeline {
	t := &Timeline{Entry: report.NewEntry(p, a, p.PeakOf(a)), Landmarks: landmarksOf(p, a, at), process: p, account: a, track: seen.Track(a)}
	t.Samples, t.States = t.track.Samples()
	t.Sampled = int64(len(t.Samples)) < t.States
	// What is over the peak was only computed, and the next reading corrected it.
	t.Samples = slices.DeleteFunc(t.Samples, func(s history.Sample) bool { return s.Total() > t.PeakBytes })
	for _, l := range t.Landmarks {
		t.include(l.moment)
	}
	for i, l := range t.Landmarks {
		t.Landmarks[i].Sample = t.After(l.moment.Seq - 1)
	}
	t.Thinned = t.After(seen.FirstSeq - 1)
	if seen.FirstSeq == 0 {
		t.Thinned = len(t.Samples)
	}
	t.addSeries()
	return t
}

func landmarksOf(p *replay.Process, a *ledger.Account, at string) (landmarks []Landmark) {
	names := []string{replay.AtPeak, replay.AtTensors, replay.AtExit}
	if replay.WatchFor(at).Mark != "" {
		names = append(names, at)
	}
	for _, name := range names {
		if m, ok := p.MomentAt(a, name); ok {
			landmarks = append(landmarks, Landmark{At: name, moment: m})
		}
	}
	for _, f := range p.Failures {
		if f.OutOfMemory() && f.Device == a.Ordinal {
			landmarks = append(landmarks, Landmark{At: replay.AtOOM, Failure: f, moment: f.Moment})
		}
	}
	return landmarks
}

// Demand returns what the process asked of the device, by reading the run's capture again. It returns false if it can't.
func (t *Timeline) Demand(run *replay.Run) (replay.Demand, bool) {
	return run.DemandOf(t.process, t.account)
}

// Holdings returns what the last survey of --holders found, for each stack and path.
func (t *Timeline) Holdings() []ledger.Holding {
	return slices.DeleteFunc(slices.Clone(t.process.Holders.Holdings), func(h ledger.Holding) bool {
		return h.Device != t.account.Ordinal || h.Count == 0
	})
}

// After returns the index of the first sample that follows an event.
func (t *Timeline) After(seq int64) int {
	at, _ := slices.BinarySearchFunc(t.Samples, seq+1, func(s history.Sample, seq int64) int { return cmp.Compare(s.Seq, seq) })
	return at
}

// include adds a moment whose buffers the ledger has kept.
func (t *Timeline) include(m ledger.Moment) {
	s := history.Sample{Moment: m, Listed: true}
	for b := range t.process.Live(t.account, m) {
		s.Count(b, 1)
	}
	if at := t.After(m.Seq - 1); at < len(t.Samples) && t.Samples[at].Seq == m.Seq {
		t.Samples[at] = s
	} else {
		t.Samples = slices.Insert(t.Samples, at, s)
	}
}

// addSeries has a series for each line that any sample has. A line that is left out of a ledger is 0.
func (t *Timeline) addSeries() {
	for i, s := range t.Samples {
		lines := report.LinesAt(t.process, t.account, s.Moment)
		if t.Tensors != nil {
			lines = report.SplitBuffers(lines, s.Moment, s.SegmentBytes)
		}
		next := 0
		for _, line := range lines {
			at := slices.IndexFunc(t.Series, func(s Series) bool { return s.Name == line.Name })
			if at < 0 {
				at, t.Series = next, slices.Insert(t.Series, next, Series{Name: line.Name})
			}
			next = at + 1
			if line.Bytes == nil {
				continue
			}
			if t.Series[at].Bytes == nil {
				t.Series[at].Bytes = make([]int64, len(t.Samples))
			}
			t.Series[at].Bytes[i] = *line.Bytes
		}
	}
}
