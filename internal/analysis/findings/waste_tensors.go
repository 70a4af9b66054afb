package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// leastWasteBytes is the least that is worth a user's time.
const leastWasteBytes = 64 * size.MiB

// UnusedGraph is a call of a model that builds a graph for a backward pass that never comes.
type UnusedGraph struct {
	Place *callsite.Place
	// Bytes is the most that its graphs held at once.
	Bytes      int64
	Evaluation bool
}

func unusedGraphs(s *Scope) []Finding {
	kept := map[*iterations.Statement]int64{}
	for _, t := range s.trends {
		kept[t.statement] += t.keptBytes
	}
	var worst UnusedGraph
	for _, key := range s.sites {
		statement := s.StatementOf(s.Account.Sites[key])
		if statement == nil || !s.graphGoesUnused(statement) {
			continue
		}
		// Even without a graph, a layer's input and its output are both live.
		bytes := max(kept[statement], statement.RiseBytes-2*statement.LargestBytes)
		if bytes > worst.Bytes {
			worst = UnusedGraph{s.Place(statement.Stack), bytes, statement.Within == iterations.Evaluation}
		}
	}
	if worst.Bytes < max(leastWasteBytes, s.tensorPeak()/10) {
		return nil
	}
	return []Finding{{Place: worst.Place, Bytes: &worst.Bytes, Remedies: []Remedy{estimated(NoGrad, worst.Place, worst.Bytes)}, Evidence: &worst}}
}

// graphGoesUnused is false where a backward pass may only not have come yet.
func (s *Scope) graphGoesUnused(statement *iterations.Statement) bool {
	status := s.Status()
	neverTrained := s.Flow.Passes == 0 && !s.Flow.Late && !s.Earlier.Attached && status != nil && *status == 0 && !s.died()
	looped := (s.Flow.IsEvaluation(statement) || statement.Within == iterations.Generation) && statement.Visits > 1
	return statement.Phase == iterations.Forward && statement.Graph && !statement.Consumed && (looped || neverTrained)
}

// Garbage is the tensors at their peak that nothing used, and that only Python's collector would free.
type Garbage struct {
	Sites            []replay.SiteSum
	Bytes, PeakBytes int64
}

// isCollected reports whether the collector frees a site's tensors again and again. One collection may only have
// taken their owner, when the program was done with it.
func isCollected(site *ledger.Site) bool {
	return site.Collections >= 2 && site.Collected >= leastIterations
}

// garbageAmong returns the tensors from such sites, but for each site's newest.
func (s *Scope) garbageAmong(held replay.Buffers) replay.Buffers {
	newest := map[ledger.SiteKey]int64{}
	tensors := held.Where(func(b replay.Buffer) bool {
		site := s.siteOf(b)
		statement := s.StatementOf(site)
		if !b.IsTensor() || !isCollected(site) || statement == nil || statement.Head == 0 || site.Survival == nil {
			return false
		}
		// One that lasted until the program's end may not have met the collector yet.
		return b.Collected || (b.Died == 0 || b.Died > s.Account.LastMade) && 2*site.Collected > site.Count
	})
	for _, b := range tensors {
		newest[b.SiteKey()] = max(newest[b.SiteKey()], b.Born)
	}
	return tensors.Where(func(b replay.Buffer) bool { return b.Born != newest[b.SiteKey()] })
}

func garbage(s *Scope) []Finding {
	tensors := s.garbageAmong(s.atTensorPeak())
	e := &Garbage{tensors.BySite(), tensors.Bytes(), s.tensorPeak()}
	if e.Bytes < max(leastWasteBytes, e.PeakBytes/10) {
		return nil
	}
	place := e.Sites[0].Place
	return []Finding{{
		Seq: s.TensorPeakOf(s.Account).Seq, Place: place, Bytes: &e.Bytes, Holder: s.holderOf(tensors, true),
		Remedies: []Remedy{measured(BreakCycle, place, e.Bytes)}, Evidence: e,
	}}
}

// Workspaces is cuBLAS's, one for each of many streams.
type Workspaces struct{ replay.SiteSum }

// manyWorkspaces is for those that have stopped growing, because PyTorch's pool of streams has gone round.
func manyWorkspaces(s *Scope) []Finding {
	const manyStreams = 16
	sites := workspaces(s.atTensorPeak()).BySite()
	if len(sites) == 0 || sites[0].Count < manyStreams || sites[0].Bytes < s.tensorPeak()/10 {
		return nil
	}
	for _, g := range s.growths {
		if g.Keeper == KeptByCuBLAS {
			return nil
		}
	}
	e := &Workspaces{sites[0]}
	return []Finding{{Place: e.Place, Bytes: &e.Bytes, Remedies: []Remedy{measured(ReuseStreams, e.Place, e.Bytes-e.Bytes/e.Count)}, Evidence: e}}
}
