package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
)

// Holders is what the last survey of --holders found on a device. It is at its own moment, not the report's.
type Holders struct {
	// Spent is what all the surveys took.
	Elapsed, Spent time.Duration
	Unfinished     bool
	// Paths are largest first, and each sums up its stacks.
	Paths []ledger.Holding
}

func holdersOf(p *replay.Process, a *ledger.Account) *Holders {
	if p.Holders.Surveys == 0 {
		return nil
	}
	h := &Holders{Elapsed: p.Elapsed(p.Holders.Time), Spent: time.Duration(p.Holders.Nanos), Unfinished: p.Holders.Unfinished}
	largestFirst := func(a, b ledger.Holding) int { return cmp.Compare(b.Bytes, a.Bytes) }
	positions := map[string]int{}
	for _, held := range slices.SortedStableFunc(slices.Values(p.Holders.Holdings), largestFirst) {
		switch at, seen := positions[held.Path]; {
		case held.Device != a.Ordinal || held.Count == 0:
		case seen:
			sum := &h.Paths[at]
			sum.Count, sum.Bytes, sum.Varied = sum.Count+held.Count, sum.Bytes+held.Bytes, sum.Varied || held.Varied || held.Shape != sum.Shape
		default:
			positions[held.Path], h.Paths = len(h.Paths), append(h.Paths, held)
		}
	}
	slices.SortStableFunc(h.Paths, largestFirst)
	return h
}
