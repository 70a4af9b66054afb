package findings

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// A site that is in no loop of several statements is judged by its own new highs. Their clock ticks at each launch,
// mark and free, so that a slow start doesn't count.
const leastIterations = 5

// rate returns how much a site's high has risen in each iteration, or 0 unless
// it has done so steadily, for half of the run or more, and until near its end.
func (s *Scope) rate(site *ledger.Site) float64 {
	rises, end := site.Rises, s.EndClock()
	last := rises[len(rises)-1]
	// JAX tries out thousands of kernels as it compiles, and each ticks the clock.
	fillsRun := 2*(last.Clock-site.FirstClock) >= end || site.Allocator == event.AllocatorJAX && 2*site.Count > s.arraysMade()
	if len(rises) < leastIterations || !fillsRun {
		return 0
	}
	if len(rises) > 2*leastIterations {
		rises = rises[2:] // warm-up
	}
	var gaps []int64
	for i := 1; i < len(rises); i++ {
		gaps = append(gaps, rises[i].Clock-rises[i-1].Clock)
	}
	// A line may run several times in an iteration. The long gaps are those between iterations.
	long := slices.Sorted(slices.Values(gaps))[max(len(gaps)-3, 0)]
	var ends []ledger.Rise
	for i, gap := range gaps {
		if 2*gap > long {
			ends = append(ends, rises[i])
		}
	}
	if len(ends) < leastIterations-2 || mayBeChance(site, ends) {
		return 0
	}
	first, final, iterations := ends[0], ends[len(ends)-1], int64(len(ends)-1)
	period := (final.Clock - first.Clock) / iterations
	// Near its end, JAX's pool gives one request all that is left, and that high hides the rises after it.
	if site.Allocator == event.AllocatorJAX && s.died() {
		last.Clock += period * ((last.Bytes - final.Bytes) / max((final.Bytes-first.Bytes)/iterations, 1))
	}
	stillRising := site.LastClock-last.Clock <= 2*period && end-last.Clock <= max(3*period, end/4)
	// Sizes that vary at random also set new highs, but ever more rarely, and never many times one buffer's size.
	accumulates := last.Bytes >= (leastIterations-1)*(site.Bytes/max(site.Count, 1)) || int64(len(site.Rises)) >= min(site.Count, 64)
	if !stillRising || !accumulates {
		return 0
	}
	return float64(final.Bytes-first.Bytes) / float64(iterations)
}

// arraysMade counts JAX's. Every site's rate may ask, so it is kept.
func (s *Scope) arraysMade() int64 {
	if s.jaxArrays == 0 {
		for key, site := range s.Account.Sites {
			if site.Allocator == event.AllocatorJAX && key.Kind() == event.Suballocated {
				s.jaxArrays += site.Count
			}
		}
	}
	return s.jaxArrays
}

// mayBeChance reports whether a few new highs could be those of a population that only varies.
// A loop's are evenly spaced, and a place that frees most of what it makes needs more of them.
func mayBeChance(s *ledger.Site, ends []ledger.Rise) bool {
	if len(ends) >= 2*leastIterations {
		return false
	}
	var gaps []int64
	for i := 1; i < len(ends); i++ {
		gaps = append(gaps, ends[i].Clock-ends[i-1].Clock)
	}
	uneven := 10*slices.Max(gaps) > 11*slices.Min(gaps)+10
	return uneven || len(ends) < leastIterations && s.Bytes > 2*s.Rises[len(s.Rises)-1].Bytes
}
