package ledger

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// stepName is what a Watch calls the iterations of a loop that has no marks.
const stepName = "step"

// PhaseMoments are the names that a Watch needs no marks for, though a mark of the same name wins.
var PhaseMoments = append([]string{stepName}, iterations.PhaseNames[1:]...)

// StatementOf returns the statement of a site, or nil if it has none.
func (p *Process) StatementOf(s *Site) *iterations.Statement { return p.Flow.Statement(s.Statement) }

// followSite moves the program on to the site of a buffer that is about to be counted.
func (p *Process) followSite(a *Account, s *Site, b *Buffer) {
	if s.Statement == 0 {
		s.Statement = iterations.Untracked
		if b.Kind != event.Pinned {
			s.Statement = p.Flow.Find(&p.Table, b.Stack, b.IsTensor())
		}
	}
	if p.Earlier.Listing {
		return
	}
	bytes := b.Bytes
	if !b.IsTensor() {
		bytes = 0
	}
	statement := p.follow(a, s.Statement, b.Stack, bytes, b.Time)
	if statement == nil || s.Visit == statement.Visits {
		return
	}
	if s.Visit != 0 && !statement.Native {
		if s.Survival == nil {
			s.Survival = &iterations.Survival{}
		}
		s.Survival.Add(p.Flow.Sample(statement, s.LiveCount, s.LiveBytes), b.Bytes-s.VisitBytes)
	}
	s.Visit, s.VisitBytes = statement.Visits, b.Bytes
}

func (p *Process) follow(a *Account, id iterations.ID, stack uint32, tensorBytes, time int64) *iterations.Statement {
	request := iterations.Request{
		Stack: stack, Clock: p.Progress.clock(), Launches: p.Progress.Launches, Time: time, Bytes: tensorBytes, TensorBytes: a.State.TensorBytes,
	}
	if !p.Marks.watch.NamesPhase() || !p.Flow.Moves(id, request.Launches) {
		return p.Flow.Follow(id, request)
	}
	p.considerPhase(a)
	before := p.Flow.Training
	statement := p.Flow.Follow(id, request)
	// What were counted as steps have turned out to be parts of the first.
	renumbered := before.Passes == 0 && p.Flow.Passes > 0 || before.PassesPerStep == 0 && p.Flow.PassesPerStep > 1
	if renumbered && p.Marks.watch.Occurrence > 1 {
		for _, a := range p.ordered {
			a.AtPhase = nil
		}
	}
	p.Marks.inPhase = p.Marks.watch.matches(p.Flow.Position())
	return statement
}

// NamesPhase reports whether it asks for one of PhaseMoments.
func (w Watch) NamesPhase() bool { return w.Mark != "" && slices.Contains(PhaseMoments, w.Mark) }

// matches takes a number as that of a training step, or else of an iteration.
func (w Watch) matches(at iterations.Position) bool {
	number, training := at.Step, at.Step > 0 && at.Phase < iterations.Evaluation
	if !training {
		number = max(at.Iteration, 1)
	}
	inStep := at.Phase != iterations.Loading && (training || at.Step == 0 && (at.Iteration > 0 || at.Phase >= iterations.Forward))
	return (w.Mark == at.Phase.String() || w.Mark == stepName && inStep) && (w.Occurrence == 0 || w.Occurrence == number)
}

// considerPhase keeps the moment in the watched phase when tensors were highest. The driver's figure, which
// includes the cache, seldom changes within one.
func (p *Process) considerPhase(a *Account) {
	if !p.Marks.inPhase {
		return
	}
	if best := a.AtPhase; best == nil || a.State.TensorBytes > best.TensorBytes || a.State.TensorBytes == 0 && best.TensorBytes == 0 && a.State.above(best) {
		a.AtPhase = new(p.pin(a))
	}
}
