package timeline

import "slices"

// HighestOf returns the first listed sample at which some of the lives took the most, and what they took.
func (t *Timeline) HighestOf(lives []Life, wanted func(Life) bool) (sample int, bytes int64) {
	changes := make([]int64, len(t.Samples)+1)
	for _, l := range lives {
		if wanted(l) {
			changes[l.First] += l.Bytes
			changes[l.End] -= l.Bytes
		}
	}
	var held int64
	for i, s := range t.Samples {
		held += changes[i]
		if s.Listed && held > bytes {
			sample, bytes = i, held
		}
	}
	return sample, bytes
}

// Envelope divides a process's time into equal spans, and returns the highest total in each. It is -1 where thinning
// has left nothing.
func (p *Process) Envelope(t *Timeline, spans int) []int64 {
	highest, length := make([]int64, spans), float64(p.Since(p.End))+1
	spanAt := func(nanos int64) int { return min(int(float64(p.Since(nanos))/length*float64(spans)), spans-1) }
	if t.Thinned > 0 {
		highest = slices.Repeat([]int64{-1}, spans)
	}
	for i, s := range t.Samples {
		first, last := spanAt(s.Time), spans-1
		switch {
		case i < t.Thinned: // it is known only at its own instant
			last = first
		case i+1 < len(t.Samples):
			last = max(spanAt(t.Samples[i+1].Time), first)
		}
		for span := first; span <= last; span++ {
			highest[span] = max(highest[span], s.Total())
		}
	}
	return highest
}
