package replay

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
)

// Branch is the part of a call site's memory that went through one frame of the library that it calls.
type Branch struct {
	Frame        callsite.Frame
	Count, Bytes int64
	// stacks have the frames that lie within Frame, outermost first.
	stacks []innerStack
}

type innerStack struct {
	SiteSum
	frames []callsite.Frame
}

// Within follows one site's calls into the library, until no branch has half of its bytes. It returns the branches
// largest first, or nil if the calls never part.
func (all Buffers) Within(site callsite.Site) []Branch {
	const mostStacks = 2000
	var whole Branch
	sums := sumBy(all.Where(func(b Buffer) bool { return b.Place.Site == site }), func(place *callsite.Place) *callsite.Place { return place })
	for _, sum := range sums[:min(len(sums), mostStacks)] {
		frames := sum.Frames()
		frames = slices.Clone(frames[:max(slices.Index(frames, sum.Lead), 0)])
		slices.Reverse(frames)
		whole.Bytes, whole.stacks = whole.Bytes+sum.Bytes, append(whole.stacks, innerStack{sum, frames})
	}
	branches := []Branch{whole}
	for 2*branches[0].Bytes > whole.Bytes {
		parts := branches[0].split()
		if parts == nil {
			break
		}
		branches = append(parts, branches[1:]...)
		slices.SortStableFunc(branches, func(a, b Branch) int { return cmp.Compare(b.Bytes, a.Bytes) })
	}
	if len(branches) < 2 {
		return nil
	}
	return branches
}

// split divides a branch at the first frame where its stacks differ, or returns nil if one of them ends before that.
func (b Branch) split() []Branch {
	for depth := 0; len(b.stacks) > 1; depth++ {
		var parts []Branch
		for _, s := range b.stacks {
			if depth >= len(s.frames) {
				return nil
			}
			at := slices.IndexFunc(parts, func(part Branch) bool { return part.Frame == s.frames[depth] })
			if at < 0 {
				at, parts = len(parts), append(parts, Branch{Frame: s.frames[depth]})
			}
			part := &parts[at]
			part.Count, part.Bytes = part.Count+s.Count, part.Bytes+s.Bytes
			part.stacks = append(part.stacks, innerStack{s.SiteSum, s.frames[depth+1:]})
		}
		if len(parts) > 1 {
			return parts
		}
	}
	return nil
}
