package findings

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Pools describes a failure in a process that has JAX's or CuPy's arrays.
type Pools struct {
	// Own is the pool that asked, and has no allocator if none did. Idlest is the other one with most unused.
	Own, Idlest replay.Pool
	// LimitBytes is the most that Own may take, or 0.
	LimitBytes int64
	AtLimit    bool
}

func (s *Scope) poolsAt(e *OutOfMemory) *Pools {
	if !s.Account.HasArrays() {
		return nil
	}
	asker := s.Account.PoolOf(e.Place.Library)
	if e.Request == ForTensor {
		asker = map[bool]event.Allocator{true: event.AllocatorJAX, false: event.AllocatorPyTorch}[e.Call == "JAX"]
	}
	pools := &Pools{Own: replay.Pool{Allocator: asker}, LimitBytes: s.Account.TotalsOf(asker).LimitBytes}
	for _, pool := range e.Held.Pools() {
		if pool.Allocator == asker {
			pools.Own = pool
		} else if pool.CachedBytes() > pools.Idlest.CachedBytes() {
			pools.Idlest = pool
		}
	}
	return pools
}

// roomInPool returns what a pool's own limit left at the tensors' peak, or false if it has none.
func (s *Scope) roomInPool(allocator event.Allocator) (int64, bool) {
	if limit := s.Account.TotalsOf(allocator).LimitBytes; limit > 0 {
		for _, pool := range s.BuffersAt(s.Account, s.TensorPeakOf(s.Account)).Pools() {
			if pool.Allocator == allocator {
				return max(limit-pool.LiveBytes, 0), true
			}
		}
	}
	return 0, false
}

// ForArray reports whether it was JAX's or CuPy's pool that ran out.
func (e *OutOfMemory) ForArray() bool {
	return e.Pools != nil && e.Pools.Own.Allocator > event.AllocatorPyTorch
}

// judgePools corrects a cause for what PyTorch's rules don't cover: another pool's cache, and JAX's limit.
func (e *OutOfMemory) judgePools() {
	own, request, room := e.Pools.Own, *cmp.Or(e.RequestedBytes, new(int64)), *cmp.Or(e.RoomBytes, new(int64))
	atLimit := e.Pools.LimitBytes > 0 && own.ReservedBytes+request > e.Pools.LimitBytes && own.ReservedBytes+room >= e.Pools.LimitBytes
	e.Pools.AtLimit = atLimit
	switch {
	case e.Cause == CauseSize:
	case e.ForArray() && e.RequestedBytes == nil:
		e.Cause = ""
	case !atLimit && e.Pools.Idlest.CachedBytes() >= max(e.short(), 2*slackBytes):
		e.Cause = CauseCache
	case !e.ForArray():
	case own.CachedBytes() >= max(request, own.LiveBytes/10, e.Tensors.GrowingBytes):
		e.Cause = CauseFragmentation
	case atLimit && own.LiveBytes+request <= own.ReservedBytes+room*4/5 && e.Tensors.Growth == nil:
		e.Cause = CauseLimit
	case atLimit || e.Cause != CauseOtherProcess && e.Cause != CauseOutside && e.Cause != CauseStack:
		e.Cause = CauseTensors
	}
}

// againstPools returns false where PyTorch's remedies apply.
func (s *Scope) againstPools(e *OutOfMemory) ([]Remedy, bool) {
	switch idlest := e.Pools.Idlest; {
	case e.Cause == CauseCache && idlest.CachedBytes() > 0:
		change := map[event.Allocator]Change{event.AllocatorPyTorch: EmptyCache, event.AllocatorJAX: GrowJAXPool, event.AllocatorCuPy: EmptyCuPyPool}[idlest.Allocator]
		return []Remedy{estimated(change, e.Place, idlest.CachedBytes())}, true
	case !e.ForArray():
		return nil, false
	case e.Cause == CauseLimit:
		return []Remedy{{Change: RaiseJAXFraction, SavesBytes: e.RoomBytes, Basis: Measured}}, true
	case e.Cause == CauseFragmentation:
		return []Remedy{estimated(AllocateLongLivedFirst, nil, e.Pools.Own.CachedBytes())}, true
	case e.Cause == CauseTensors && e.Tensors.Growth != nil:
		return []Remedy{s.remedyForGrowth(e.Tensors.Growth, e.Tensors.GrowingBytes)}, true
	case e.Cause == CauseTensors:
		return append(s.freeLargest(e.Held.Where(replay.Buffer.IsTensor), FreeTensors), Remedy{Change: SmallerRequest, Place: e.Place, Basis: Estimated}), true
	}
	return s.against(e, e.Cause), true
}

// isPoolsRetry reports whether the driver refused JAX or CuPy, which then gave back its cache or asked for less.
func (s *Scope) isPoolsRetry(f *ledger.Failure) bool {
	pool := s.Account.PoolOf(s.StackOf(f.Stack).Library)
	return f.Cause != event.CauseTensor && (pool == event.AllocatorJAX || pool == event.AllocatorCuPy && f.IsCuPyRetry(&s.Table))
}
