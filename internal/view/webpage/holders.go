package webpage

import (
	"fmt"

	"github.com/gpumem/gpumem/internal/analysis/timeline"
)

// holders is what the last survey of --holders found.
type holders struct {
	Note string
	Rows []holder
}

type holder struct {
	Path, Shape  string
	Count, Bytes int64
}

// holdersOf returns nil if there was no survey, or it found nothing.
func holdersOf(t *timeline.Timeline) *holders {
	if t.Tensors == nil || t.Tensors.Holders == nil || len(t.Tensors.Holders.Paths) == 0 {
		return nil
	}
	found := t.Tensors.Holders
	out := &holders{Note: fmt.Sprintf("What kept tensors alive, %v in.", found.Elapsed)}
	if found.Unfinished {
		out.Note += " The search ran out of time, so some may be missing."
	}
	for _, h := range found.Paths {
		if h.Varied {
			h.Shape += " and others"
		}
		out.Rows = append(out.Rows, holder{h.Path, h.Shape, h.Count, h.Bytes})
	}
	return out
}

// holdersByStack gives the paths that keep any tensor from each stack, and those tensors' shapes.
func holdersByStack(t *timeline.Timeline) (paths, shapes map[uint32][]string) {
	paths, shapes = map[uint32][]string{}, map[uint32][]string{}
	for _, h := range t.Holdings() {
		paths[h.Stack], shapes[h.Stack] = append(paths[h.Stack], h.Path), append(shapes[h.Stack], h.Shape)
	}
	return paths, shapes
}
