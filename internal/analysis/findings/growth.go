package findings

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// SteadyGrowth is memory that survives every iteration of one loop.
type SteadyGrowth struct {
	// Sites are fastest first, and the figures are their sums.
	Sites             []GrowingSite
	BytesPerIteration float64
	KeptBytes         int64
	Unit              Unit
	Keeper            Keeper
	// IterationsLeft is how many more there is room for, or nil if that isn't known.
	IterationsLeft *float64
	// Limit is what will be full then.
	Limit Limit

	// trends has the fastest first.
	trends []trend
}

// GrowingSite is one call site's part in it.
type GrowingSite struct {
	*callsite.Place
	BytesPerIteration float64
}

// groupTrends groups them by the sort of loop that they are in.
func (s *Scope) groupTrends() (all []*SteadyGrowth) {
	for _, unit := range []Unit{PerStep, PerIteration, PerRequest, PerEvaluationBatch} {
		e, sums := &SteadyGrowth{Unit: unit}, map[callsite.Site]GrowingSite{}
		for _, t := range s.trends {
			if t.unit != unit {
				continue
			}
			place := s.Place(t.key.Stack())
			sums[place.Site] = GrowingSite{place, sums[place.Site].BytesPerIteration + t.bytesPerIteration}
			e.trends, e.BytesPerIteration, e.KeptBytes = append(e.trends, t), e.BytesPerIteration+t.bytesPerIteration, e.KeptBytes+t.keptBytes
		}
		if len(sums) == 0 {
			continue
		}
		e.Sites = slices.SortedFunc(maps.Values(sums), func(a, b GrowingSite) int {
			return cmp.Or(cmp.Compare(b.BytesPerIteration, a.BytesPerIteration), cmp.Compare(a.Label, b.Label))
		})
		slices.SortStableFunc(e.trends, func(a, b trend) int { return cmp.Compare(b.bytesPerIteration, a.bytesPerIteration) })
		e.Keeper = s.keeperOf(e)
		all = append(all, e)
	}
	return all
}

func steadyGrowth(s *Scope) (found []Finding) {
	for _, e := range s.growths {
		if !s.matters(e) || s.looksLikeResults(e) {
			continue
		}
		s.project(e)
		remedy := s.remedyForGrowth(e, e.KeptBytes)
		remedy.Basis = Estimated // a longer run would save more
		found = append(found, Finding{
			Place: e.Sites[0].Place, Bytes: &e.KeptBytes, BytesPerIteration: new(int64(math.Round(e.BytesPerIteration))),
			Holder: s.holderOfGrowth(e), Remedies: []Remedy{remedy}, Evidence: e,
		})
	}
	return found
}

// matters leaves out a few metrics, and what an evaluation gathers if that is small beside the tensors' peak.
func (s *Scope) matters(e *SteadyGrowth) bool {
	const leastRate = 64 * size.KiB
	if e.Unit == PerEvaluationBatch {
		return e.KeptBytes >= max(leastStepBytes, s.tensorPeak()/10)
	}
	return e.BytesPerIteration >= float64(leastRate) || e.KeptBytes >= max(leastStepBytes, s.PeakOf(s.Account).Total()/20)
}

// looksLikeResults reports whether a loop that only runs a model keeps far less, in all, than one iteration works with.
func (s *Scope) looksLikeResults(e *SteadyGrowth) bool {
	statement := e.trends[0].statement
	if e.Unit != PerIteration || e.Keeper != KeptByProgram || statement == nil {
		return false
	}
	head := s.Flow.HeadOf(statement)
	return head != nil && head.Body.Has(iterations.Forward) && e.KeptBytes < (s.tensorPeak()-head.FirstBytes-e.KeptBytes)/10
}

// project works out when the card, the lease or JAX's pool will be full, unless it has been, or the growth ends with an evaluation.
func (s *Scope) project(e *SteadyGrowth) {
	var rate float64
	for _, t := range e.trends {
		if t.isTensors() || t.key.Kind().Charged() {
			rate += t.bytesPerIteration
		}
	}
	peak := s.PeakOf(s.Account)
	if peak.FreeBytes == nil || rate == 0 || e.Unit == PerEvaluationBatch || e.Keeper == KeptByCuBLAS || s.died() {
		return
	}
	room := *peak.FreeBytes
	if lease := s.Account.LeaseBytes; lease != nil && *lease-peak.Total() < room {
		room, e.Limit = max(*lease-peak.Total(), 0), Lease
	}
	room += max(peak.TensorReservedBytes-s.tensorPeak(), 0)
	if inPool, limited := s.roomInPool(s.Account.Sites[e.trends[0].key].Allocator); limited && inPool < room {
		room, e.Limit = inPool, JAXPool
	}
	e.IterationsLeft = new(float64(room) / rate)
}

// died reports whether the process didn't get past a lack of memory.
func (s *Scope) died() bool {
	for _, f := range s.Failures {
		if f.OutOfMemory() && !s.GotPast(f) {
			return true
		}
	}
	return false
}
