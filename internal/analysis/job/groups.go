package job

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/sys/size"
)

// Group is ranks that ended in the same way, with peaks that are close.
type Group struct {
	Numbers []int64
	// Largest has the highest peak, and LeastBytes is the lowest.
	Largest    *Rank
	LeastBytes int64
}

// groupsOf widens what counts as close until the groups are few.
func groupsOf(ranks []*Rank) (groups []Group) {
	const mostGroups = 6
	ranks = slices.SortedStableFunc(slices.Values(ranks), func(a, b *Rank) int {
		return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), cmp.Compare(b.PeakBytes, a.PeakBytes))
	})
	for percent := int64(5); len(ranks) > 0 && (groups == nil || len(groups) > mostGroups && percent < 200); percent *= 2 {
		groups = nil
		for _, r := range ranks {
			last := len(groups) - 1
			if last < 0 || groups[last].Largest.Outcome != r.Outcome || groups[last].Largest.PeakBytes-r.PeakBytes > max(groups[last].Largest.PeakBytes*percent/100, 32*size.MiB) {
				groups, last = append(groups, Group{Largest: r}), last+1
			}
			groups[last].Numbers, groups[last].LeastBytes = append(groups[last].Numbers, r.Number), r.PeakBytes
		}
	}
	for _, g := range groups {
		slices.Sort(g.Numbers)
	}
	return groups
}
