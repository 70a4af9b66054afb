package findings

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/device/stackpool"
)

// findLimit takes the one that had least room left.
func (e *OutOfMemory) findLimit(a *ledger.Account) {
	e.LimitBytes, e.RoomBytes = e.GPU.TotalBytes, e.FreeBytes
	tighter := func(limit Limit, bytes, room int64) {
		if e.RoomBytes == nil || room < *e.RoomBytes {
			e.Limit, e.LimitBytes, e.RoomBytes = limit, &bytes, new(max(room, 0))
		}
	}
	total := e.GPU.TotalBytes
	if a.LeaseBytes != nil && e.LeaseFreeBytes != nil && e.RequestedBytes != nil { // a lease refuses only allocations
		total = a.LeaseBytes
		tighter(Lease, *a.LeaseBytes, *e.LeaseFreeBytes)
	}
	if a.Fraction > 0 && a.Fraction < 1 && total != nil && e.Request == ForTensor && !e.Refused {
		allowed := int64(a.Fraction * float64(*total))
		tighter(Fraction, allowed, allowed-e.Moment.TensorReservedBytes)
	}
	switch {
	case e.RoomBytes == nil || e.RequestedBytes == nil || e.Request == ForFirstUse || e.ForArray():
	case e.Request == ForTensor && *e.RequestedBytes+slackBytes < *e.RoomBytes:
		e.Limit, e.LimitBytes, e.RoomBytes = map[bool]Limit{true: UnknownLimit, false: Fraction}[e.Refused], nil, nil
	case e.Request == ForBuffer && *e.RequestedBytes+stackpool.DoubtfulBytes <= *e.RoomBytes:
		e.Limit, e.LimitBytes, e.RoomBytes = UnknownLimit, nil, nil
	}
}

// judge sets the cause, and the figures that go with it.
func (e *OutOfMemory) judge() {
	if e.Request == ForLaunch || e.Request == ForStackLimit {
		e.judgeStack()
	}
	if e.RequestedBytes != nil && e.RoomBytes != nil {
		e.ShortBytes = new(max(*e.RequestedBytes-*e.RoomBytes, 0))
		if e.Request != ForTensor {
			e.ShortBytes = new(max(*e.RequestedBytes+stackpool.DoubtfulBytes-*e.RoomBytes, 0))
		}
	}
	if need := e.Position.NeedBytes; need > 0 && e.Request == ForTensor && e.ShortBytes != nil && !e.Tensors.Varies {
		e.PassShortBytes = new(max(need-e.Tensors.OldGradientBytes-e.Moment.TensorBytes-*e.RoomBytes, *e.ShortBytes))
	}
	exceeds := func(bytes *int64) bool { return e.RequestedBytes != nil && bytes != nil && *e.RequestedBytes > *bytes }
	switch {
	case exceeds(cmp.Or(e.GPU.TotalBytes, new(largestCardBytes))):
		e.Cause = CauseSize
	case exceeds(e.LimitBytes):
		e.Cause = CauseLimit
	case e.Request != ForTensor && e.Cache.ReleasableBytes >= max(e.short(), 2*slackBytes):
		e.Cause = CauseCache
	case e.Cause == "":
		e.Cause = e.largestObstacle()
	}
}

func (e *OutOfMemory) judgeStack() {
	threads, extra := e.GPU.Threads, stackpool.Extra(max(e.Extra, int64(stackpool.Plain)))
	if e.Frame == nil || e.StackLimit == nil || *e.Frame <= *e.StackLimit || threads == 0 || e.FreeBytes == nil {
		return
	}
	e.Cause, e.NeededBytes = CauseStack, new(stackpool.Bytes(*e.Frame, extra, threads)-e.Moment.Stack)
	e.LargestStack = max(stackpool.LargestStack(e.Moment.Stack+*e.FreeBytes-stackpool.UnusableBytes, extra, threads), *e.StackLimit)
	if e.LargestStack < *e.Frame {
		e.ShortBytes = new(*e.NeededBytes + stackpool.DoubtfulBytes - *e.FreeBytes)
	}
}

// short is the least that would have had to be freed. Where the room isn't known, it was evidently too little.
func (e *OutOfMemory) short() int64 {
	return max(*cmp.Or(e.PassShortBytes, e.ShortBytes, e.RequestedBytes, new(int64)), 1)
}

// ExcessStackBytes is the stack pool beyond the default, which every program pays for.
func (e *OutOfMemory) ExcessStackBytes() int64 {
	return max(e.Moment.Stack-stackpool.Bytes(stackpool.DefaultLimit, stackpool.Malloc, e.GPU.Threads), 0)
}

func (e *OutOfMemory) fragmentedBytes() int64 {
	if e.Cache.Bytes() == 0 && e.Pools == nil { // the segments weren't known for such
		return e.Moment.TensorReservedBytes - e.Moment.TensorBytes
	}
	return e.Cache.SplitBytes
}

// obstacle is something beside the program's data that took room.
type obstacle struct {
	cause Cause
	bytes int64
}

func (e *OutOfMemory) obstacles() []obstacle {
	all := []obstacle{{CauseFragmentation, e.fragmentedBytes()}, {CausePrivatePools, e.Cache.PrivateBytes}}
	if e.Limit == Fraction {
		return all // nothing else counts towards it
	}
	all = append(all, obstacle{CauseStack, e.ExcessStackBytes()})
	if e.Moment.TensorReservedBytes > 0 || e.Request == ForTensor {
		all = append(all, obstacle{CauseOutside, e.OutsideBytes() - e.Moment.Context - e.Moment.Stack})
	}
	if e.OthersMatter() {
		all = append(all, obstacle{CauseOtherProcess, e.OthersBytes})
	}
	return all
}

// largestObstacle blames one only if it was enough to matter, and not small beside the program's own data.
func (e *OutOfMemory) largestObstacle() Cause {
	var worst obstacle
	for _, o := range e.obstacles() {
		if o.bytes > worst.bytes {
			worst = o
		}
	}
	data := e.Moment.TensorBytes
	if e.Moment.TensorReservedBytes == 0 {
		data = e.Held.Where(replay.Buffer.Charged).Bytes()
	}
	// Freeing it would only put off the end of what goes on growing.
	grown := max(e.Tensors.GrowingBytes, e.Tensors.KVCacheBytes())
	growing := grown >= data/4 && 2*grown > worst.bytes
	switch {
	case e.Limit == UnknownLimit && e.Request != ForTensor:
		return CauseLimit
	case worst.bytes >= e.short() && !growing && worst.bytes >= data/10:
		return worst.cause
	case e.Limit == Fraction && e.Tensors.Growth == nil && e.Tensors.ForwardBytes+e.Tensors.KVCacheBytes() == 0:
		return CauseLimit // the program has no batch to shrink
	case data == 0 && e.RequestedBytes != nil && e.RoomBytes != nil && !e.GPU.Unseen():
		return map[bool]Cause{true: CauseSize, false: CauseLimit}[e.Limit == Card]
	case data == 0:
		return ""
	}
	return CauseTensors
}
