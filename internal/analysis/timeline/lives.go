package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Life is a buffer or tensor that was live from the sample First until, but not at, End.
type Life struct {
	*ledger.Buffer
	First, End int
	// Origin is an index. The lives of one origin have one stack, one kind and one use.
	Origin int
	// Use is nil unless it is a tensor.
	Use *roles.Use
}

// Lives returns, oldest first, all that was live at any listed sample.
func (t *Timeline) Lives() (lives []Life, origins []report.Origin) {
	p := t.process
	buffers := slices.Concat(t.track.Freed(), p.Retained, slices.Collect(maps.Values(p.Buffers)), slices.Collect(maps.Values(p.Tensors)))
	slices.SortFunc(buffers, func(a, b *ledger.Buffer) int { return cmp.Or(cmp.Compare(a.Born, b.Born), cmp.Compare(a.ID, b.ID)) })
	buffers = slices.Compact(buffers) // the ledger and the history may both have kept one
	var seqs, listed []int64
	for _, s := range t.Samples {
		seqs = append(seqs, s.Seq)
		if s.Listed {
			listed = append(listed, s.Seq)
		}
	}
	type originKey struct {
		site ledger.SiteKey
		use  *roles.Use
	}
	numbers := map[originKey]int{}
	for _, b := range buffers {
		if first, end := history.During(listed, b); first == end || b.Device != t.account.Ordinal {
			continue
		}
		key := originKey{site: b.SiteKey()}
		if b.IsTensor() {
			key.use = p.Roles(t.account).Of(b)
		}
		number, known := numbers[key]
		if !known {
			number, origins = len(origins), append(origins, report.OriginOf(p, t.account, b.SiteKey()))
			numbers[key] = number
		}
		first, end := history.During(seqs, b)
		lives = append(lives, Life{b, first, end, number, key.use})
	}
	return lives, origins
}

// FreeBlocks returns the free parts of the segments at each sample. Its figures hold only at those that are listed.
func (t *Timeline) FreeBlocks(lives []Life) []allocator.Free {
	buffers, changes := make([]*ledger.Buffer, len(lives)), make([][]int, len(t.Samples)+1)
	for i, l := range lives {
		buffers[i], changes[l.First], changes[l.End] = l.Buffer, append(changes[l.First], i), append(changes[l.End], i)
	}
	space, free := allocator.NewSpace(buffers), make([]allocator.Free, len(t.Samples))
	for sample := range free {
		for _, i := range changes[sample] {
			if lives[i].First == sample {
				space.Count(buffers[i], 1)
			} else {
				space.Count(buffers[i], -1)
			}
		}
		free[sample] = space.Free()
	}
	return free
}

// LargestPlaces returns, largest first, the places that held the most at any listed sample. Their figures hold only at those.
func (t *Timeline) LargestPlaces(lives []Life, origins []report.Origin, limit int) (series []Series) {
	bySite := map[callsite.Site][]Life{}
	for _, l := range lives {
		if o := origins[l.Origin]; o.Cause != "" {
			bySite[o.Site] = append(bySite[o.Site], l)
		}
	}
	type charted struct {
		Series
		highest int64
	}
	var largest []charted
	label := func(s callsite.Site) string { return origins[bySite[s][0].Origin].Label }
	for _, site := range slices.SortedFunc(maps.Keys(bySite), func(a, b callsite.Site) int { return cmp.Compare(label(a), label(b)) }) {
		var most int64
		for _, l := range bySite[site] {
			most += l.Bytes
		}
		if len(largest) == limit && most <= largest[limit-1].highest {
			continue
		}
		bytes := make([]int64, len(t.Samples)+1)
		for _, l := range bySite[site] {
			bytes[l.First] += l.Bytes
			bytes[l.End] -= l.Bytes
		}
		var high int64
		for i := range t.Samples {
			bytes[i+1] += bytes[i]
			if t.Samples[i].Listed {
				high = max(high, bytes[i])
			}
		}
		largest = append(largest, charted{Series{label(site), bytes[:len(t.Samples)]}, high})
		slices.SortStableFunc(largest, func(a, b charted) int { return cmp.Compare(b.highest, a.highest) })
		largest = largest[:min(len(largest), limit)]
	}
	for _, c := range largest {
		series = append(series, c.Series)
	}
	return series
}

// Roles returns those that any tensor has, or nil if all are Other. Their figures hold only at listed samples.
func (t *Timeline) Roles(lives []Life) (series []Series) {
	var changes [roles.Count][]int64
	add := func(role roles.Role, bytes int64, first, end int) {
		if changes[role] == nil {
			changes[role] = make([]int64, len(t.Samples)+1)
		}
		changes[role][first] += bytes
		changes[role][end] -= bytes
	}
	classifier := t.process.Roles(t.account)
	for _, l := range lives {
		if l.IsTensor() {
			last := l.End - 1
			add(l.Use.Role, l.RequestedBytes(), l.First, last)
			add(classifier.At(l.Buffer, t.Samples[last].Seq).Role, l.RequestedBytes(), last, l.End)
			add(roles.Other, int64(l.SlackBytes), l.First, l.End)
		}
	}
	for role, bytes := range changes {
		if bytes == nil || roles.Role(role) == roles.Other && series == nil {
			continue
		}
		for i := range t.Samples {
			bytes[i+1] += bytes[i]
		}
		series = append(series, Series{roles.Role(role).String(), bytes[:len(t.Samples)]})
	}
	return series
}
