package vary

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// unrefusedBytes is how far kernels' code may take a job past its lease, which refuses only allocations.
const unrefusedBytes = 64 * size.MiB

// wentOver reports whether a process passed the limit, or had a failure that the program itself would have seen.
func wentOver(p *replay.Process, limitBytes int64) bool {
	seen := func(f *ledger.Failure) bool {
		if f.Cause == event.CauseTensor {
			return !p.ForConvolutionPlan(f)
		}
		return f.OutOfMemory() && f.Device != event.NoDevice && !f.IsRefusal(&p.Table) && !f.Retried
	}
	tooLarge := func(a *ledger.Account) bool { return p.PeakOf(a).Total() > limitBytes+unrefusedBytes }
	return slices.ContainsFunc(p.Failures, seen) || slices.ContainsFunc(p.Devices(), tooLarge)
}

// judge fills in a trial from its capture.
func (t *Trial) judge(capture string, limitBytes int64) error {
	t.Fits = true
	open := replay.File(capture)
	if open == nil {
		return nil
	}
	_, demands, err := replay.Demands(open, true)
	for _, d := range demands {
		if d.Account.HadContext || d.Died {
			t.Demands, t.Fits = append(t.Demands, d), t.Fits && !d.Died && !wentOver(d.Process, limitBytes)
		}
	}
	t.PeakBytes = fullest(t.Demands, func(i int, _ bool) int64 { return t.Demands[i].Process.PeakOf(t.Demands[i].Account).Total() })
	return err
}

// fullest returns the largest sum of a figure over processes that ran together.
func fullest(demands []replay.Demand, figure func(i int, alone bool) int64) (most int64) {
	for _, starting := range demands {
		var group []int
		for i, d := range demands {
			if d.RunningAtStartOf(starting) {
				group = append(group, i)
			}
		}
		var sum int64
		for _, i := range group {
			sum += figure(i, len(group) == 1)
		}
		most = max(most, sum)
	}
	return most
}
