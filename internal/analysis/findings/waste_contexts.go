package findings

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// UnneededStack is a stack limit that the program set far above its kernels' frames.
type UnneededStack struct {
	Place             *callsite.Place
	LimitBytes, Bytes int64
	// LargestFrame is nil if the frames weren't recorded.
	LargestFrame *int64
}

func unneededStack(s *Scope) []Finding {
	a := s.Account
	for _, step := range slices.Backward(s.Steps) {
		if step.Device != a.Ordinal {
			continue
		}
		needed := int64(stackpool.DefaultLimit)
		if a.LargestFrame != nil {
			needed = max(needed, *a.LargestFrame)
		}
		pool := func(limit int64) int64 { return stackpool.Bytes(limit, stackpool.Plain, a.Device.Threads) }
		e := &UnneededStack{s.Place(step.Stack), step.Frame, pool(step.Frame) - pool(needed), a.LargestFrame}
		if !step.Asked || e.Bytes < max(leastCacheBytes, s.PeakOf(a).Total()/10) || s.died() {
			return nil
		}
		return []Finding{{Seq: step.Seq, Place: e.Place, Bytes: &e.Bytes, Remedies: []Remedy{measured(LowerStackLimit, e.Place, e.Bytes).with(needed)}, Evidence: e}}
	}
	return nil
}

// IdleContext is one on a GPU that a process never used, while it worked on another.
type IdleContext struct {
	Place            *callsite.Place
	Index, WorkIndex int
	UUID             string
	// Owner is the rank that works on that GPU, if that is known.
	Owner *int64
	// Bytes is nil if the driver gave no figure.
	Bytes *int64
}

func isUsed(a *ledger.Account) bool {
	for key := range a.Sites {
		if key.Kind() != event.Pinned {
			return true
		}
	}
	return a.Launched
}

func isIdle(p *replay.Process, a *ledger.Account) bool {
	return a.HadContext && a.Device.API == event.APICUDA && !isUsed(a) && slices.ContainsFunc(p.Devices(), isUsed) && !p.Flow.Late && !p.BeganLate()
}

func idleContext(s *Scope) []Finding {
	a, devices := s.Account, s.Devices()
	if !isIdle(s.Process, a) {
		return nil
	}
	e := &IdleContext{s.Place(a.ContextStack), a.Index(), devices[slices.IndexFunc(devices, isUsed)].Index(), a.Device.UUID, nil, a.DriverBytes(s.PeakOf(a))}
	return []Finding{{Place: e.Place, Bytes: e.Bytes, Remedies: []Remedy{{Change: ChooseDeviceFirst, Place: e.Place, SavesBytes: e.Bytes, Basis: Measured}}, Evidence: e}}
}
