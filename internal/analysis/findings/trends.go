package findings

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// trend is a site whose memory survives its iteration, again and again. docs/findings.md gives the rules.
type trend struct {
	key ledger.SiteKey
	// statement is nil if the site has none.
	statement         *iterations.Statement
	unit              Unit
	bytesPerIteration float64
	keptBytes         int64
}

// Unit is what an iteration is of.
type Unit int

// The units.
const (
	PerIteration Unit = iota
	PerStep
	PerEvaluationBatch
	PerRequest
)

func (t trend) isTensors() bool { return t.key.Kind() == event.Suballocated }

func (s *Scope) findTrends() (trends []trend) {
	work := s.longerWork()
	for _, key := range s.sites {
		site := s.Account.Sites[key]
		t := trend{key: key, statement: s.StatementOf(site), keptBytes: site.Rises[len(site.Rises)-1].Bytes}
		switch {
		case site.FirstSeq < s.Earlier.Seq && site.Visit == 0: // it was only listed
		case isCollected(site) && 2*site.Collected > site.Count-site.LiveCount: // garbage, which is another check's
		case t.statement == nil || t.statement.Native || site.Survival == nil && s.Flow.Late:
			t.bytesPerIteration = s.rate(site)
		case t.statement.Head == 0 && !t.statement.IsAutograd():
			if s.loopsAlone(t, site) {
				t.bytesPerIteration = s.rate(site)
			}
		case site.Survival != nil:
			s.judgeSurvival(&t, site.Survival, work)
		}
		if t.bytesPerIteration > 0 && !s.freedBeforeFailure(t) && !s.replacesEarlier(t, site) {
			trends = append(trends, t)
		}
	}
	return append(trends, s.siblingsOf(trends)...)
}

// siblingsOf completes a library's trends. It may allocate from many stacks of its own, each too seldom to show one.
func (s *Scope) siblingsOf(trends []trend) (siblings []trend) {
	type origin struct {
		statement *iterations.Statement
		library   callsite.Library
	}
	leads, found := map[origin]trend{}, map[ledger.SiteKey]bool{}
	for _, t := range trends {
		if library := s.StackOf(t.key.Stack()).Library; library != callsite.NoLibrary && t.statement != nil && !t.statement.Native && t.statement.Head != 0 {
			leads[origin{t.statement, library}], found[t.key] = t, true
		}
	}
	for _, key := range s.sites {
		site := s.Account.Sites[key]
		t, grows := leads[origin{s.StatementOf(site), s.StackOf(key.Stack()).Library}]
		if kept := site.Rises[len(site.Rises)-1].Bytes; grows && !found[key] && kept == site.Bytes && site.Visit > 1 {
			t.key, t.keptBytes, t.bytesPerIteration = key, kept, float64(kept)/float64(t.statement.Visits)
			siblings = append(siblings, t)
		}
	}
	return siblings
}

// longerWork lists the sites whose tensors get larger, and which aren't themselves one tensor that is regrown.
func (s *Scope) longerWork() (sites []*ledger.Site) {
	for _, key := range s.sites {
		site := s.Account.Sites[key]
		statement, survival := s.StatementOf(site), site.Survival
		if statement != nil && survival != nil && survival.Longer > 2*survival.Shorter && (statement.Phase == iterations.Forward || !survival.Now.Regrown()) {
			sites = append(sites, site)
		}
	}
	return sites
}

// batchesGetLonger reports whether a loop's work grew during a streak. What one iteration leaves to the next then does too.
func batchesGetLonger(work []*ledger.Site, k iterations.Streak) bool {
	return slices.ContainsFunc(work, func(site *ledger.Site) bool {
		return 2*site.Survival.Longer >= k.Highs && site.FirstClock <= k.Last.Clock && site.LastClock >= k.First.Clock
	})
}

func (s *Scope) judgeSurvival(t *trend, survival *iterations.Survival, work []*ledger.Site) {
	head, k := cmp.Or(s.Flow.HeadOf(t.statement), t.statement), survival.Now
	evaluation := s.Flow.IsEvaluation(t.statement)
	bound := max(survival.CeilingBytes, survival.Best.Last.Bytes)
	if evaluation {
		bound = survival.CeilingBytes
		if survival.Best.Last.Bytes > k.Last.Bytes {
			k = survival.Best
		}
	}
	// Five iterations give two rises. Sizes that vary at random may rise that often, so what is regrown needs more.
	// But what fills the card may not get that far.
	leastRises, leastRegrown := int64(2), int64(leastIterations)
	if s.died() && (evaluation || k.Last.Pass > k.First.Pass) {
		leastRises = 1
	}
	if s.died() && evaluation {
		leastRegrown = 1
	}
	if !k.Rising() || k.Rises() < leastRises || k.Last.Bytes <= 2*bound {
		return
	}
	// What it keeps may only be taking the place of tensors from before the recording, as in a bounded buffer.
	if s.BeganLate() && 2*(t.statement.LastBytes-t.statement.FirstBytes) < k.Last.Bytes-k.First.Bytes && !evaluation {
		return
	}
	if runs := k.Last.Run - k.First.Run + 1; head.Within == iterations.Generation && k.Last.Pass == k.First.Pass {
		// A request's cache grows with each token. Only what outlives several requests counts.
		if runs >= leastIterations && k.Last.Count-k.First.Count >= runs-1 && s.lastsToTheEnd(k) {
			t.unit, t.bytesPerIteration = PerRequest, float64(k.Last.Bytes)/float64(runs)
		}
		return
	}
	regrown := k.Regrown() && k.Rises() >= leastRegrown && t.statement.Phase == iterations.Other && head.Body.Has(iterations.Forward) && !batchesGetLonger(work, k)
	switch {
	case !k.Accumulates() && !regrown:
	case evaluation:
		t.unit, t.bytesPerIteration = PerEvaluationBatch, k.BytesPer(k.Iterations())
	case k.Last.Pass > k.First.Pass:
		t.unit, t.bytesPerIteration = PerStep, s.rateInTraining(t.statement, head, k)
	case !t.statement.Consumed && !head.Consumed && !s.setsUp(t.statement, head, k): // an unrolled network's activations are consumed
		t.bytesPerIteration = s.rateInMainLoop(head, k)
	}
}

// rateInTraining returns 0 unless a streak lasted to the end of training, or of a stage that was most of it.
func (s *Scope) rateInTraining(statement, head *iterations.Statement, k iterations.Streak) float64 {
	passes := k.Last.Pass - k.First.Pass
	lasted := s.Flow.Passes-k.Last.Pass <= 1+2*passes/k.Rises() || 2*passes > s.Flow.Passes && head.Visits-k.Last.Iteration <= 1+2*k.Iterations()/k.Rises()
	// Gradients and an optimizer's state grow now and then, as layers are unfrozen.
	unfrozen := statement.Phase >= iterations.Backward && 2*k.Rises()*max(s.Flow.PassesPerStep, 1) < passes
	if !lasted || unfrozen {
		return 0
	}
	return k.BytesPer(passes) * float64(s.passesPerIteration())
}

// setsUp reports whether a loop only prepares for what follows, as in building a model or loading data.
func (s *Scope) setsUp(statement, head *iterations.Statement, k iterations.Streak) bool {
	if head.Body.Has(iterations.Forward) {
		return !s.lastsToTheEnd(k)
	}
	beforeModel := slices.ContainsFunc(s.Flow.Statements, func(other *iterations.Statement) bool {
		return other.Phase == iterations.Forward && other.FirstClock >= k.Last.Clock
	})
	return statement.Phase == iterations.Loading || beforeModel || !s.lastsToTheEnd(k)
}

// rateInMainLoop is by the iterations that a report counts, even where the site is in an inner loop.
func (s *Scope) rateInMainLoop(head *iterations.Statement, k iterations.Streak) float64 {
	runs, main := k.Last.Run-k.First.Run, s.Iterations()
	switch {
	case runs < 2 || main == nil || *main == head.Visits || max(*main-head.Runs, head.Runs-*main) > 1:
		return k.BytesPer(k.Iterations())
	case 2*k.Rises() < k.Iterations():
		return k.BytesPer(runs)
	}
	return k.BytesPer(k.Iterations()) * float64(head.Visits) / float64(head.Runs)
}

// passesPerIteration is more than 1 where gradients are accumulated, or where a mark spans several passes.
func (s *Scope) passesPerIteration() int64 {
	if loop := s.Marks.MainLoop(); loop != nil && s.Flow.Passes%loop.Count == 0 && s.Flow.Passes > 0 {
		return s.Flow.Passes / loop.Count
	}
	return max(s.Flow.PassesPerStep, 1)
}

func (s *Scope) lastsToTheEnd(k iterations.Streak) bool {
	span := k.Last.Clock - k.First.Clock
	return s.EndClock()-k.Last.Clock <= max(3*span/k.Rises(), span/3)
}

// loopsAlone reports whether a statement that is in no loop with others is a loop by itself.
func (s *Scope) loopsAlone(t trend, site *ledger.Site) bool {
	const manyFills = 64
	statement := t.statement
	switch {
	case statement.Phase == iterations.Forward:
		// With a graph, one call's layers would look the same as many calls.
		return statement.Repeats >= leastIterations && statement.GradKnown && !statement.Graph
	case statement.Phase != iterations.Other:
		return false
	case !t.isTensors() || site.LastClock-site.FirstClock > 2*site.Count || s.Torch.Shares > 0:
		return true
	}
	// It only makes tensors and fills them, as setting up does, unless it is slow or is all that the program does.
	last := s.Flow.Statement(s.Flow.Current) == statement && !s.passesThrough(t.key.Stack(), ":<listcomp>")
	return 5*statement.Pauses > 4*statement.Repeats || last && site.Count >= manyFills
}

// replacesEarlier reports whether what a site keeps only takes the place of memory from before gpumem attached.
func (s *Scope) replacesEarlier(t trend, site *ledger.Site) bool {
	switch {
	case !s.Earlier.Attached:
		return false
	case !t.isTensors():
		return t.key.Kind().Charged() && s.Account.Read && 2*(s.PeakOf(s.Account).Total()-s.Account.AttachBytes) < t.keptBytes
	}
	// judgeSurvival has a closer test.
	return site.Survival == nil && t.statement != nil && 2*(s.tensorPeak()-t.statement.FirstBytes) < t.keptBytes
}

// freedBeforeFailure reports whether what a site built up was gone by the time that memory ran out, so isn't to blame.
func (s *Scope) freedBeforeFailure(t trend) bool {
	return t.isTensors() && slices.ContainsFunc(s.Failures, func(f *ledger.Failure) bool {
		return f.OutOfMemory() && f.Device == s.Account.Ordinal && !s.GotPast(f) && 2*f.Moment.TensorBytes < t.keptBytes
	})
}
