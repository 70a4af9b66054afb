package findings

import (
	"time"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Spilled is a process that went on in host memory, under --spill.
type Spilled struct {
	PeakBytes   int64
	Over, Whole time.Duration
	// NeedBytes is what it would have needed of a card, or nil if that isn't known. With AtLeast, it ran out even so.
	NeedBytes *int64
	AtLeast   bool
	// Roles divides the tensors at their peak.
	TensorBytes int64
	Roles       roles.Sums
}

func spilled(s *Scope) []Finding {
	spill := &s.Account.Spill
	if spill.PeakBytes == 0 {
		return nil
	}
	e := &Spilled{
		PeakBytes: spill.PeakBytes, Over: time.Duration(spill.NanosUntil(s.Time)), Whole: s.Elapsed(s.Time), AtLeast: s.died(),
		TensorBytes: s.tensorPeak(), Roles: s.atTensorPeak().Roles(),
	}
	if d, found := s.Run.DemandOf(s.Process, s.Account); found && !d.Thinned {
		if need := d.Need(allocator.Scenario{Settings: d.RecordedSettings(), TotalBytes: d.TotalBytes()}, allocator.Quick); need.Unlimited.Fits {
			e.NeedBytes = &need.Bytes
		}
	}
	f := Finding{Seq: s.PeakOf(s.Account).Seq, Bytes: &e.PeakBytes, Evidence: e}
	if e.TensorBytes > 0 && !e.AtLeast {
		// The remedies are those for failing at the peak, by as much as was spilled.
		peak := &OutOfMemory{Failure: &ledger.Failure{Moment: s.TensorPeakOf(s.Account)}, Held: s.atTensorPeak(), ShortBytes: &e.PeakBytes}
		peak.Tensors = s.tensorUse(peak)
		f.Seq, f.Cause, f.Remedies = peak.Moment.Seq, CauseTensors, s.againstTensors(peak)
		for i := range f.Remedies {
			f.Remedies[i].Enough = peak.isEnough(f.Remedies[i])
		}
		f.Remedies = rank(f.Remedies)
	}
	return []Finding{f}
}
