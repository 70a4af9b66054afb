package history

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// StepName is that of every step, as --at takes it.
const StepName = "step"

// instant is an event, by its number and its time.
type instant struct{ seq, time int64 }

// position is where a program was, from an instant until the next position's.
type position struct {
	instant
	phase iterations.Phase
	// step is 0 outside a training loop.
	step int64
}

// visit is the start of an iteration, if its statement turns out to be the head of the main loop.
type visit struct {
	instant
	number int64
}

// flow follows a process's loops and phases. Of a long run it keeps the latest.
type flow struct {
	limit     int
	positions []position
	visits    map[*iterations.Statement][]visit
	// visitCount is of all statements'.
	visitCount int
	// lastRequest ends the last step, because what follows is only clearing up.
	lastRequest instant

	// What the tracker said at the last look.
	current       *iterations.Statement
	visited, pass int64
	trackersPhase iterations.Phase
}

// A step has about this many phases, and a program this many loops.
const phasesPerStep, loops = 4, 8

func (f *flow) apply(p *ledger.Process, e *event.Event) {
	now, failed := instant{p.Seq, e.Time}, e.Type == event.Failure
	if failed {
		now.seq-- // a failure's moment is the one before it
	}
	if failed || e.Type == event.Alloc || e.Type == event.Tensor && p.Tensors[e.Tensor().Address()] != nil {
		f.lastRequest = now
	}
	t := &p.Flow
	s := t.Statement(t.Current)
	if s == nil || f.limit == 0 {
		return
	}
	moved := s != f.current || s.Visits != f.visited
	if !moved && t.Phase == f.trackersPhase && t.Passes == f.pass {
		return
	}
	f.current, f.visited, f.trackersPhase, f.pass = s, s.Visits, t.Phase, t.Passes
	if moved && t.Passes == 0 && (s.Visits == 1 || s.Body != 0) {
		f.addVisit(s, visit{now, s.Visits})
	}
	f.addPosition(positionOf(t, now))
}

func positionOf(t *iterations.Tracker, now instant) position {
	at := t.Position()
	switch {
	case at.Phase >= iterations.Evaluation || t.Late:
		at.Step = 0
	case t.Passes == 0 && t.Begun:
		at.Step = 1 // if a backward pass is to come
	}
	return position{now, at.Phase, at.Step}
}

func (f *flow) addPosition(at position) {
	if last := len(f.positions) - 1; last >= 0 && f.positions[last].phase == at.phase && f.positions[last].step == at.step {
		return
	}
	if len(f.positions) >= phasesPerStep*f.limit {
		f.positions = slices.Delete(f.positions, 0, len(f.positions)/2)
	}
	f.positions = append(f.positions, at)
}

func (f *flow) addVisit(s *iterations.Statement, v visit) {
	if f.visits == nil {
		f.visits = map[*iterations.Statement][]visit{}
	}
	kept := f.visits[s]
	if len(kept) >= f.limit || f.visitCount >= loops*f.limit && len(kept) >= f.limit/loops {
		f.visitCount -= len(kept) / 2
		kept = slices.Delete(kept, 0, len(kept)/2)
	}
	f.visits[s] = append(kept, v)
	f.visitCount++
}

func between(name string, number int64, from, to instant) Mark {
	return Mark{Name: name, Number: number, Seq: from.seq, EndSeq: max(to.seq, from.seq), Time: from.time, End: max(to.time, from.time)}
}

func (f *flow) end() instant { return instant{f.lastRequest.seq + 1, f.lastRequest.time} }

func (f *flow) endOf(position int) instant {
	if position+1 < len(f.positions) {
		return f.positions[position+1].instant
	}
	return f.end()
}

// Steps returns the iterations of the main loop, numbered as findings and --at number them. The marks are those that
// Marks returned. A training loop's own steps come before any mark's, unless that is named StepName.
func (p *Process) Steps(of *ledger.Process, marks []Mark) []Mark {
	loop := of.Marks.MainLoop()
	if named := of.Marks.LoopOf(StepName); named != nil && named.Count > 1 {
		return p.flow.markedSteps(named, marks)
	}
	switch {
	case of.Flow.Passes > 0 && !of.Flow.Late:
		return p.flow.trainingSteps()
	case loop != nil:
		return p.flow.markedSteps(loop, marks)
	case of.Flow.Late:
		return nil
	}
	return p.flow.iterations(of.Flow.MainLoop())
}

// markedSteps takes a point as the start of a step that lasts until the next.
func (f *flow) markedSteps(loop *ledger.Loop, marks []Mark) (steps []Mark) {
	marks = slices.DeleteFunc(slices.Clone(marks), func(m Mark) bool { return m.loop != loop })
	for i, m := range marks {
		end := instant{m.EndSeq, m.End}
		switch {
		case !m.Point:
		case m.iteration == loop.Count:
			end = f.end()
		case i+1 < len(marks) && marks[i+1].iteration == m.iteration+1:
			end = instant{marks[i+1].Seq, marks[i+1].Time}
		}
		steps = append(steps, between(StepName, m.iteration, instant{m.Seq, m.Time}, end))
	}
	return steps
}

// trainingSteps goes backwards, because passes count as steps until the first update shows that they were parts of one.
func (f *flow) trainingSteps() (steps []Mark) {
	for i, at := range slices.Backward(f.positions) {
		later := len(steps) - 1
		switch {
		case at.step == 0:
		case later >= 0 && at.step >= steps[later].Number:
			steps[later].Seq, steps[later].Time = at.seq, at.time
		default:
			steps = append(steps, between(StepName, at.step, at.instant, f.endOf(i)))
		}
	}
	slices.Reverse(steps)
	return steps
}

func (f *flow) iterations(head *iterations.Statement) (steps []Mark) {
	visits := f.visits[head]
	for i, v := range visits {
		end := f.end()
		if i+1 < len(visits) {
			end = visits[i+1].instant
		}
		steps = append(steps, between(StepName, v.number, v.instant, end))
	}
	return steps
}

// Phases returns those that have a name, in order. Each has the number of the step that it began in, or 0.
func (p *Process) Phases(steps []Mark) (phases []Mark) {
	for i, at := range p.flow.positions {
		for len(steps) > 0 && steps[0].EndSeq <= at.seq {
			steps = steps[1:]
		}
		var step int64
		if len(steps) > 0 && steps[0].Seq <= at.seq {
			step = steps[0].Number
		}
		phase, last := between(at.phase.String(), step, at.instant, p.flow.endOf(i)), len(phases)-1
		switch {
		case at.phase == iterations.Other:
		case last >= 0 && phases[last].Name == phase.Name && phases[last].Number == step && phases[last].EndSeq == phase.Seq:
			phases[last].EndSeq, phases[last].End = phase.EndSeq, phase.End
		default:
			phases = append(phases, phase)
		}
	}
	return phases
}
