package allocator

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/sys/size"
)

// Scenario is how requests are to be replayed.
type Scenario struct {
	Settings Settings
	// LimitBytes is all that the process may take, or 0 for any amount.
	LimitBytes int64
	// TotalBytes is what a memory fraction in Settings is of.
	TotalBytes int64
	// Threads is how many the device holds for each that the recorded one did, or 0 if they are alike.
	Threads float64
}

// Outcome is what a replay came to. Its figures are as far as it got.
type Outcome struct {
	Fits bool
	// PeakBytes is all that the process held. Any limit from there up to the one replayed has the same outcome.
	PeakBytes, ReservedPeakBytes int64
	// LeastBytes is the most that tensors and all outside the allocator took together. No lower limit can fit.
	LeastBytes int64
	// StackBytes is the stack pool at its largest.
	StackBytes int64
	// Differences counts the requests after which the recorded run had reserved another amount.
	Differences int64
}

// replayer is a model's driver.
type replayer struct {
	Scenario
	Outcome
	model                    *model
	outsideBytes, stackBytes int64
	// recorded makes the driver refuse only where the recorded one did.
	recorded, inOrder bool
	refusals          int
	// address is the last segment's, and hint the next one's in the recorded run, or 0.
	address, hint int64
}

func (r *replayer) held() int64 { return r.model.reservedBytes + r.outsideBytes + r.stackBytes }

// take notes a rise, if there is room for it.
func (r *replayer) take(total int64) bool {
	if r.LimitBytes > 0 && total > r.LimitBytes {
		return false
	}
	r.PeakBytes = max(r.PeakBytes, total)
	return true
}

func (r *replayer) grant(bytes int64) bool {
	if r.recorded && r.refusals > 0 {
		r.refusals--
		return false
	}
	if !r.take(r.held() + bytes) {
		return false
	}
	r.ReservedPeakBytes = max(r.ReservedPeakBytes, r.model.reservedBytes+bytes)
	return true
}

// place follows the recorded run where that made a segment too. Otherwise it goes down, as the driver mostly does.
func (r *replayer) place(bytes int64) int64 {
	if r.inOrder {
		r.address += bytes
		return r.address - bytes
	}
	r.address = cmp.Or(r.hint, r.address-bytes)
	return r.address
}

// Replay puts the requests to a model of the allocator.
func (q *Requests) Replay(s Scenario) Outcome {
	return q.replay(&replayer{Scenario: s, inOrder: q.inOrder}, nil)
}

// replay calls each, if there is one, after every op.
func (q *Requests) replay(r *replayer, each func(op, *model)) Outcome {
	const firstAddress = 1 << 47
	m := newModel(q.sources, r.Settings, r)
	r.model, r.address = m, firstAddress
	if f := r.Settings.Fraction; f > 0 && f < 1 {
		m.allowedBytes = int64(f * float64(r.TotalBytes))
	}
	blocks, sizes := make([]*block, q.slots), make([]int64, q.slots)
	var tensorBytes, recordedBytes int64
	for _, o := range q.ops {
		switch o.kind {
		case opAllocate, opAttempt:
			b := m.allocate(int(o.source), o.bytes)
			r.hint, r.refusals = 0, 0
			if m.reservedBytes != recordedBytes {
				r.Differences++
				if r.recorded && r.inOrder { // that order is of use only if it is exact
					return r.Outcome
				}
			}
			switch {
			case b == nil && o.kind == opAllocate:
				return r.Outcome
			case o.kind == opAllocate:
				blocks[o.slot], sizes[o.slot] = b, o.bytes
				tensorBytes += o.bytes
				r.LeastBytes = max(r.LeastBytes, tensorBytes+r.outsideBytes+r.stackBytes)
			case b != nil:
				m.free(b)
			}
		case opFree:
			tensorBytes -= sizes[o.slot]
			m.free(blocks[o.slot])
		case opDefer:
			tensorBytes -= sizes[o.slot]
			m.deferred[o.slot] = blocks[o.slot]
		case opReserved:
			recordedBytes = o.bytes
		default:
			if !r.apply(o, q.settings) {
				return r.Outcome
			}
		}
		if each != nil {
			each(o, m)
		}
	}
	r.Fits = true
	return r.Outcome
}

// apply takes one of the rarer ops, and reports whether there was room for it.
func (r *replayer) apply(o op, settings []string) bool {
	m, before := r.model, r.held()
	switch o.kind {
	case opComplete:
		if b := m.deferred[o.slot]; b != nil {
			delete(m.deferred, o.slot)
			m.free(b)
		}
	case opEmptyCache:
		m.emptyCache(o.bytes)
	case opReleasePool:
		m.releasable[o.bytes] = true
	case opSettings:
		page := m.LargeSegmentBytes
		m.Settings, _ = m.Apply(settings[o.slot]) // PyTorch took it, so what isn't known here is newer
		m.LargeSegmentBytes = page
	case opFraction:
		m.allowedBytes = o.bytes
	case opSegment:
		r.hint = o.bytes
	case opRefusal:
		r.refusals++
	case opCode:
		r.outsideBytes = o.bytes
		r.take(r.held())
		return true
	case opOutside:
		r.outsideBytes = o.bytes
	case opStack:
		r.stackBytes = roundUp(int64(float64(o.bytes)*cmp.Or(r.Threads, 1)), 2*size.MiB)
		r.StackBytes = max(r.StackBytes, r.stackBytes)
	}
	r.LeastBytes = max(r.LeastBytes, r.outsideBytes+r.stackBytes)
	// Nothing but PyTorch's own requests makes it give back its cache.
	return r.held() <= before || r.take(r.held())
}
