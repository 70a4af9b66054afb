package findings

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/device/stackpool"
)

// remediesFor lists the cause's own first, and then whatever else would make a real difference.
func (s *Scope) remediesFor(e *OutOfMemory) []Remedy {
	if e.Cause == "" {
		return nil
	}
	if e.Pools != nil {
		if all, decided := s.againstPools(e); decided {
			return all
		}
	}
	all := s.against(e, e.Cause)
	if e.Cause != CauseSize && e.Cause != CauseLimit && e.Cause != CauseCache {
		others := append(e.obstacles(), obstacle{CauseTensors, e.Moment.TensorBytes})
		for _, o := range others {
			if o.cause != e.Cause && o.bytes >= 2*slackBytes {
				all = append(all, slices.DeleteFunc(s.against(e, o.cause), func(r Remedy) bool { return *r.SavesBytes < max(e.short()/4, 2*slackBytes) })...)
			}
		}
		if e.Limit != Card {
			all = append(all[:min(len(all), 5)], s.against(e, CauseLimit)...)
		}
	}
	for i := range all {
		if all[i].Basis != Replayed {
			all[i].Enough = e.isEnough(all[i])
		}
		// How far it would have grown isn't known, so only ending that is sure to be enough.
		if enough := all[i].Enough; i > 0 && enough != nil && *enough && 4*max(e.Tensors.GrowingBytes, e.Tensors.KVCacheBytes()) > e.Moment.TensorBytes {
			all[i].Enough = nil
		}
	}
	return rank(all)
}

// isEnough is for the failed request, or for its whole pass where that is known. In a first pass, more is to come.
func (e *OutOfMemory) isEnough(r Remedy) *bool {
	midPass := e.PassShortBytes == nil && e.Position.Phase >= iterations.Forward && e.Position.Phase != iterations.Optimizer
	switch {
	case r.SavesBytes == nil || e.ShortBytes == nil && e.Cause != CauseCache:
		return nil
	case *r.SavesBytes < e.short():
		return new(false)
	case midPass && r.Change == RaiseLease: // by how much isn't known
		return nil
	case e.Cause == CauseCache || !midPass || *r.SavesBytes >= e.short()+e.Moment.TensorBytes/2:
		return new(true)
	}
	return nil
}

func (s *Scope) against(e *OutOfMemory, cause Cause) []Remedy {
	switch cause {
	case CauseSize:
		return []Remedy{{Change: SmallerRequest, Place: e.Place, SavesBytes: e.RequestedBytes, Basis: Estimated}}
	case CauseLimit:
		return []Remedy{e.liftLimit()}
	case CauseCache:
		return []Remedy{measured(EmptyCache, e.Place, e.Cache.ReleasableBytes)}
	case CausePrivatePools:
		if others := e.Cache.PrivateBytes - e.Cache.LargestPrivateBytes; others > e.Cache.PrivateBytes/4 {
			return []Remedy{estimated(SharePool, nil, others)}
		}
		return []Remedy{estimated(SmallerGraphs, nil, e.Cache.PrivateBytes/2)}
	case CauseFragmentation:
		return s.againstFragmentation(e)
	case CauseStack:
		return s.againstStack(e)
	case CauseOtherProcess:
		return append(s.idleNeighbors(e), measured(WaitForOthers, nil, e.OthersBytes))
	case CauseOutside:
		return s.freeLargest(e.Held.Where(replay.Buffer.IsOutside), FreeBuffers)
	}
	if e.Moment.TensorBytes == 0 {
		return s.freeLargest(e.Held.Where(replay.Buffer.Charged), FreeBuffers)
	}
	return s.againstTensors(e)
}

// againstFragmentation guesses at a setting only if the run can't be replayed.
func (s *Scope) againstFragmentation(e *OutOfMemory) []Remedy {
	all, replayed := s.settingsAgainstFailure(e)
	if !replayed && !e.Expandable() {
		all = append(all, estimated(ExpandableSegments, nil, e.fragmentedBytes()))
	}
	if s.remakesKVCache(e.Held) {
		all = append(all, estimated(StaticCache, nil, e.fragmentedBytes()))
	}
	if len(all) == 0 && e.Cause == CauseFragmentation {
		all = append(all, estimated(AllocateLongLivedFirst, nil, e.fragmentedBytes()))
	}
	return all
}

func (e *OutOfMemory) liftLimit() Remedy {
	r := Remedy{Change: map[Limit]Change{Lease: RaiseLease, Fraction: RaiseFraction, UnknownLimit: LiftLimit, Card: LiftLimit}[e.Limit], Basis: Measured}
	if e.FreeBytes != nil {
		r.SavesBytes = new(*e.FreeBytes - *cmp.Or(e.RoomBytes, new(int64)))
	}
	if e.Limit == Lease {
		r.Amount = *e.LimitBytes + e.short()
	}
	return r
}

func (s *Scope) freeLargest(held replay.Buffers, change Change) []Remedy {
	// The program can't free what these keep for a handle.
	sites := held.Where(func(b replay.Buffer) bool {
		library := s.StackOf(b.Stack).Library
		return b.IsTensor() || library != callsite.CuBLAS && library != callsite.CuDNN
	}).BySite()
	if len(sites) == 0 {
		return nil
	}
	for _, g := range s.growths {
		if g.Sites[0].Site == sites[0].Site && g.Keeper == KeptByCuFFT {
			change = CapPlanCache
		}
	}
	return []Remedy{measured(change, sites[0].Place, sites[0].Bytes)}
}

func (s *Scope) againstStack(e *OutOfMemory) []Remedy {
	if e.LargestStack > 0 {
		if e.ShortBytes == nil {
			return nil
		}
		change := map[bool]Change{true: ShrinkFrame, false: LowerStackLimit}[e.Request == ForLaunch]
		return []Remedy{estimated(change, e.Place, *e.ShortBytes).with(e.LargestStack), estimated(FreeAnything, nil, *e.ShortBytes).with(*e.ShortBytes)}
	}
	for _, step := range slices.Backward(s.Steps) {
		if step.Device == e.Device && step.Seq < e.Moment.Seq {
			change := map[bool]Change{true: LowerStackLimit, false: ShrinkFrame}[step.Asked]
			return []Remedy{measured(change, s.Place(step.Stack), e.ExcessStackBytes()).with(stackpool.DefaultLimit)}
		}
	}
	return nil
}

// idleNeighbors finds the job's other processes that only have an idle context on the device.
func (s *Scope) idleNeighbors(e *OutOfMemory) []Remedy {
	r := measured(ChooseDeviceFirst, nil, 0)
	for _, p := range slices.Concat(s.Run.Processes, s.Run.Others) {
		listed := slices.ContainsFunc(e.Neighbors, func(n ledger.Neighbor) bool { return n.PID == p.PID })
		for _, a := range p.Devices() {
			if listed && a.Device.UUID == e.GPU.UUID && isIdle(p, a) {
				r.Place = p.Place(a.ContextStack)
				*r.SavesBytes += p.PeakOf(a).Total()
			}
		}
	}
	if r.Place == nil {
		return nil
	}
	return []Remedy{r}
}
