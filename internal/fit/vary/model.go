package vary

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// model extends the largest trial that fitted to other values.
type model struct {
	base Trial
	// trends and scenarios go with the base's demands.
	trends    []allocator.Trend
	scenarios []allocator.Scenario
	// unitBytes is set in their place if memory grows while no request does, as when the value counts layers.
	unitBytes float64
}

// model pairs the base with the other trials, for each process. One that failed has only its first
// requests, but they are the better guide, because the answer lies between the two.
func (s *search) model() *model {
	distance := func(t Trial) float64 {
		if t.Value > s.low {
			return 1 - float64(s.low)/float64(t.Value)
		}
		return 2 - float64(t.Value)/float64(s.low)
	}
	m := &model{base: s.Trials[slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Value == s.low })]}
	trials := slices.SortedFunc(slices.Values(s.Trials), func(a, b Trial) int { return cmp.Compare(distance(a), distance(b)) })
	for i, d := range m.base.Demands {
		var others []allocator.Sample
		for _, t := range trials {
			if t.Value != s.low && i < len(t.Demands) {
				others = append(others, t.sample(i))
			}
		}
		m.trends = append(m.trends, allocator.NewTrend(m.base.sample(i), others))
		m.scenarios = append(m.scenarios, allocator.Scenario{Settings: d.RecordedSettings(), TotalBytes: d.TotalBytes()})
	}
	if at := slices.IndexFunc(trials, func(t Trial) bool { return t.Value < s.low }); at >= 0 {
		rise := m.base.PeakBytes - trials[at].PeakBytes
		if rise > 2*size.MiB && m.least(2*s.low) == m.least(s.low) {
			m.unitBytes = float64(rise) / float64(s.low-trials[at].Value)
		}
	}
	return m
}

func (t Trial) sample(demand int) allocator.Sample {
	return allocator.Sample{Requests: t.Demands[demand].Requests, Value: t.Value, Place: t.Demands[demand].Process.Place}
}

// figure returns one of the replay's for the processes that ran together, or else extends the peaks.
func (m *model) figure(value int64, of func(q *allocator.Requests, s allocator.Scenario, alone bool) int64) int64 {
	if m.unitBytes > 0 {
		return m.base.PeakBytes + int64(min(m.unitBytes*float64(value-m.base.Value), 1<<60))
	}
	return fullest(m.base.Demands, func(i int, alone bool) int64 { return of(m.trends[i].At(value), m.scenarios[i], alone) })
}

// least is the peak, were nothing cached.
func (m *model) least(value int64) int64 {
	return m.figure(value, func(q *allocator.Requests, s allocator.Scenario, _ bool) int64 { return q.Replay(s).LeastBytes })
}

func (m *model) need(value int64) int64 {
	return m.figure(value, func(q *allocator.Requests, s allocator.Scenario, _ bool) int64 {
		return q.Need(s, allocator.Quick).Bytes
	})
}

func (m *model) fits(value, limit int64) bool {
	return limit >= m.figure(value, func(q *allocator.Requests, s allocator.Scenario, alone bool) int64 {
		if alone { // several wouldn't give their caches back for each other
			s.LimitBytes = limit
		}
		if outcome := q.Replay(s); outcome.Fits {
			return outcome.PeakBytes
		}
		return limit + 1
	})
}

// largest returns the largest value below a bound that fits, or MaxValue if every value does. Fragmentation can make one
// value fail while larger ones fit, so it looks a little past the first that fails.
func (m *model) largest(limit, bound int64) int64 {
	fits := func(value int64) bool { return (value < bound || bound == MaxValue) && m.fits(value, limit) }
	best := m.base.Value
	for best < MaxValue && fits(2*best) {
		best *= 2
	}
	if best >= MaxValue {
		return MaxValue
	}
	best += int64(sort.Search(int(best), func(more int) bool { return !fits(best + 1 + int64(more)) }))
	for value := best + stride(best); value <= best+2*step(best); value += stride(best) {
		if fits(value) {
			best = value
		}
	}
	return best
}

// stride is how far apart the values are that the model tries within a step.
func stride(value int64) int64 { return max(step(value)/8, 1) }

// first returns the first value in a range for which the model's answer is as wanted, or else its end.
func (m *model) first(from, to, limit int64, fits bool) int64 {
	for from < to && m.fits(from, limit) != fits {
		from += stride(from)
	}
	return min(from, to)
}
