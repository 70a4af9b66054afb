package report

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Tensors splits the buffers of a program that has an allocator. Live, cached and outside sum to the ledger's buffers,
// and to the allocator's spilled ones.
type Tensors struct {
	LiveBytes, LiveCount int64
	// CachedBytes is held by the allocator and unused.
	CachedBytes int64
	// LargestFreeBytes is nil with JAX, whose arrays' addresses aren't known.
	LargestFreeBytes *int64
	Pools            []replay.Pool
	// OutsideBytes is in buffers that aren't the allocator's.
	OutsideBytes int64
	// SpilledBytes is how much of the live and cached is in host memory.
	SpilledBytes int64
	PeakBytes    int64
	// Outside names libraries, where it can, in place of lines.
	Sites, Outside []replay.SiteSum
	// Within divides the first site, if that has most of the tensors.
	Within []replay.Branch
	// Roles sum to LiveBytes.
	Roles roles.Sums
	// Holders is nil without --holders.
	Holders *Holders
}

func tensorsOf(m ledger.Moment, buffers replay.Buffers, peakBytes int64) *Tensors {
	live, outside := buffers.OfKind(event.Suballocated), buffers.Where(replay.Buffer.IsOutside)
	for i, b := range outside {
		outside[i].Place = b.Place.ByLibrary()
	}
	held := heldByAllocators(m, buffers.Where(replay.Buffer.IsSegment).Bytes())
	spilled := buffers.OfKind(event.Spilled).Where(replay.Buffer.IsSegment).Bytes()
	t := &Tensors{
		LiveBytes: m.TensorBytes, LiveCount: int64(len(live)), PeakBytes: peakBytes, SpilledBytes: spilled,
		CachedBytes: held - m.TensorBytes, Pools: buffers.Pools(), OutsideBytes: max(m.Buffers+spilled-held, 0),
		Sites: live.BySite(), Outside: outside.BySite(), Roles: live.Roles(),
	}
	if !slices.ContainsFunc(t.Pools, func(p replay.Pool) bool { return p.Allocator == event.AllocatorJAX }) {
		t.LargestFreeBytes = new(buffers.LargestFree())
	}
	t.Roles.Settle(t.LiveBytes)
	if len(t.Sites) > 0 && 2*t.Sites[0].Bytes > t.LiveBytes {
		t.Within = live.Within(t.Sites[0].Site)
	}
	return t
}

// heldByAllocators returns how much of the buffers is theirs, given the sum of those known to be.
func heldByAllocators(m ledger.Moment, segmentBytes int64) int64 {
	if segmentBytes < m.TensorBytes { // some segments have no stack to know them by
		return max(min(m.TensorReservedBytes, m.Buffers), m.TensorBytes)
	}
	return segmentBytes
}

// SplitBuffers replaces the first of a moment's lines with tensors, cached and outside.
// They sum to it even if tensors lie in memory that the driver doesn't charge.
func SplitBuffers(lines []Line, m ledger.Moment, segmentBytes int64) []Line {
	tensors, held := min(m.TensorBytes, m.Buffers), min(heldByAllocators(m, segmentBytes), m.Buffers)
	return append([]Line{
		{Name: CauseTensors, Bytes: &tensors}, {Name: CauseCached, Bytes: new(held - tensors)}, {Name: CauseOutside, Bytes: new(m.Buffers - held)},
	}, lines[1:]...)
}
