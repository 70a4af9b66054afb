package report

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Breach is one reason why a gate fails.
type Breach struct {
	Reason     Reason
	Finding    findings.Finding
	Peak       Peak
	Change     Change
	LimitBytes int64
}

// Reason says which of a breach's fields are set.
type Reason int

// The reasons. A gate that can't see fails too.
const (
	HasFinding  Reason = iota // Finding
	PeakOver                  // Peak and LimitBytes
	PeakUnknown               // Peak
	Grew                      // Change and LimitBytes
	Unguarded
	Partial
	Incomparable
)

// Gates are the conditions that a run is to meet.
type Gates struct {
	// FailOn lists kinds of finding, and FailOnAny stands for all of them but waste and imbalance.
	FailOn    []findings.Kind
	FailOnAny bool
	// MaxPeak returns the limit for a device of some size. It is nil if there is none.
	MaxPeak func(totalBytes *int64) (int64, error)
}

// Breaches returns none if the run passes.
func (g Gates) Breaches(r *Report) (all []Breach, err error) {
	for _, f := range r.Findings {
		if g.FailOnAny && f.Kind.IsFault() || slices.Contains(g.FailOn, f.Kind) {
			all = append(all, Breach{Reason: HasFinding, Finding: f})
		}
	}
	for _, peak := range r.Peaks {
		if g.MaxPeak == nil {
			break
		}
		limit, err := g.MaxPeak(peak.TotalBytes)
		switch {
		case err != nil:
			return nil, err
		case peak.Bytes == nil:
			all = append(all, Breach{Reason: PeakUnknown, Peak: peak})
		case *peak.Bytes > limit:
			all = append(all, Breach{Reason: PeakOver, Peak: peak, LimitBytes: limit})
		}
	}
	unguarded := r.Run == nil || slices.ContainsFunc(r.Run.Processes, func(p *replay.Process) bool { return p.Guard == nil })
	if unguarded && slices.Contains(g.FailOn, findings.KindOverflow) {
		all = append(all, Breach{Reason: Unguarded})
	}
	if r.Partial && (g.FailOnAny || len(g.FailOn) > 0 || g.MaxPeak != nil) {
		all = append(all, Breach{Reason: Partial})
	}
	return all, nil
}

// Exceeds returns nil unless the total or the tensors' peak grew by more than a threshold, whose percentage is of the old figure.
func (d Diff) Exceeds(threshold size.Amount) *Breach {
	total := d.Total
	if d.snapshots { // what they have is the allocator's segments
		total = d.Lines[0]
	}
	if d.partial || total.Bytes() == nil {
		return &Breach{Reason: Incomparable}
	}
	for _, c := range []Change{total, d.Tensors} {
		limit, _ := threshold.Of(c.Old) // Old is known
		if *c.Bytes() > limit {
			return &Breach{Reason: Grew, Change: c, LimitBytes: limit}
		}
	}
	return nil
}
