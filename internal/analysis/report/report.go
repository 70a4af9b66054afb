// Package report gathers what is shown of a run at one moment: each process's ledger, and the findings.
package report

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/oomlog"
)

// Report is a run at one moment.
type Report struct {
	// Run goes on changing if it is being followed. The other fields, apart from entries' buffers and findings' evidence, don't.
	Run  *replay.Run
	Info capture.Info
	End  *capture.End
	// Live is true if it may still be running, and Elsewhere if that can't be told from here.
	Live, Elsewhere bool
	// At names the moment.
	At       string
	Entries  []Entry
	Findings []findings.Finding
	// Peaks are the whole run's, whatever the moment.
	Peaks []Peak
	// Partial is true if some of the run is known to be missing, or is yet to come.
	Partial bool
	// Thinned is true if early events were replaced by the state that they led to.
	Thinned bool
}

// Peak is the most that one process held of one device. A nil figure is unknown.
type Peak struct {
	PID, Index        int
	Bytes, TotalBytes *int64
	Rank              *int64
}

// Lenient is New, but has no entries where New would fail.
func Lenient(run *replay.Run, at string) *Report { return gather(run, at, findings.All(run)) }

// New reports on a run that was replayed with WatchFor(at). It fails if there is no such moment.
func New(run *replay.Run, at string) (*Report, error) {
	return newReport(run, at, findings.All(run))
}

func newReport(run *replay.Run, at string, found []findings.Finding) (*Report, error) {
	r := gather(run, at, found)
	if len(r.Entries) == 0 && at != replay.AtPeak && at != replay.AtExit {
		return nil, run.NoSuchMoment(at)
	}
	return r, nil
}

func gather(run *replay.Run, at string, found []findings.Finding) *Report {
	r := &Report{
		Run: run, Info: run.Info, End: run.End, Live: run.Live, Elsewhere: run.Elsewhere != nil, At: at,
		Findings: found, Partial: run.Partial(), Thinned: run.Thinned,
	}
	for _, p := range run.Processes {
		for _, a := range p.Devices() {
			r.Peaks = append(r.Peaks, Peak{p.PID, a.Index(), a.DriverBytes(p.PeakOf(a)), a.Device.TotalBytes, p.Placement.Rank})
			if m, ok := p.MomentAt(a, at); ok {
				r.Entries = append(r.Entries, NewEntry(p, a, m))
			}
		}
	}
	return r
}

// OfLog reports on a log's messages. It has no Run, and a gate that needs one fails.
func OfLog(messages []oomlog.Message) *Report {
	return &Report{At: replay.AtOOM, Findings: findings.FromLog(messages), Partial: true}
}

// Summary reports at the failure if the run died of one, and otherwise at the peak. A full card has no peak
// to speak of, so a run that spilled is shown at its tensors'.
func Summary(run *replay.Run) *Report {
	found := findings.All(run)
	if slices.ContainsFunc(found, func(f findings.Finding) bool { return f.Fatal }) {
		if failed, err := newReport(run, replay.AtOOM, found); err == nil {
			return failed
		}
	}
	hasSpilledTensors := func(f findings.Finding) bool {
		e, isSpill := f.Evidence.(*findings.Spilled)
		return isSpill && e.TensorBytes > 0
	}
	if slices.ContainsFunc(found, hasSpilledTensors) {
		r, _ := newReport(run, replay.AtTensors, found)
		return r
	}
	r, _ := newReport(run, replay.AtPeak, found) // there is always a peak
	return r
}

// KeepOnly drops all but one running process's entries, findings and peaks.
func (r *Report) KeepOnly(pid int) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e Entry) bool { return e.PID != pid || e.Ended })
	r.Findings = slices.DeleteFunc(r.Findings, func(f findings.Finding) bool { return f.PID != pid })
	r.Peaks = slices.DeleteFunc(r.Peaks, func(p Peak) bool { return p.PID != pid })
}

// Traced holds the present state of some running processes.
type Traced []Entry

// On returns those on one device, by PID. A MIG instance's UUID may have a prefix that CUDA doesn't give.
func (t Traced) On(uuid string) map[int]Entry {
	entries := map[int]Entry{}
	for _, e := range t {
		if e.Device.UUID != "" && strings.HasSuffix(uuid, e.Device.UUID) {
			entries[e.PID] = e
		}
	}
	return entries
}
