// Package iterations finds a program's loops and phases from the stacks of its allocations, with no marks.
//
// A statement is a call path of the program's own that allocates. Those that have been run lie on a trail, in order.
// To come back to one that is on the trail is to start another iteration of a loop: that statement is the loop's
// head, and those after it are its body, and leave the trail.
package iterations

import (
	"time"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
)

// ID is a statement's position in Tracker.Statements, from 1. It is 0 for none.
type ID int32

// Untracked stands for stacks that are outside the program's flow, or past maxStatements.
const Untracked ID = -1

const maxStatements = 20_000

// Statement sums up one statement's runs.
type Statement struct {
	Key uint64
	// Stack is that of its first allocation.
	Stack uint32
	// Phase is never Evaluation or Generation, which Within may be.
	Phase, Within Phase
	// Native is true if it has no Python frames, and Worker if it isn't on Python's main thread.
	Native, Worker bool

	// Visits counts the times that the program came to it from another statement.
	Visits int64
	// Repeats counts the times that Stack came again within a visit, and Pauses those that came after a wait.
	Repeats, Pauses                 int64
	FirstClock, LastClock, LastTime int64
	// Head is that of the innermost loop that it is in.
	Head ID
	// Trail is its position on the trail, from 1, or 0. Runs counts the times that it was put there, and
	// RunVisits its visits since.
	Trail           int32
	Runs, RunVisits int64
	// Body holds the phases of the loop that it is the head of.
	Body Phases

	// Pass is the last one in which it began a backward pass.
	Pass int64
	// GradKnown is true once Graph is known, which says that it builds a graph for autograd.
	GradKnown, Graph bool
	// Consumed is true if a backward pass follows it in a loop.
	Consumed bool
	// FirstBytes is what tensors took at its first visit, RiseBytes the most that a visit has added to them,
	// and LargestBytes its largest tensor.
	FirstBytes, RiseBytes, LargestBytes int64
	// LastBytes is what tensors took at its latest visit.
	LastBytes int64
}

// Tracker follows one process. Its zero value is ready.
type Tracker struct {
	Statements []*Statement
	// Trails has the main thread's, and one that all other threads share.
	Trails [2][]ID
	// Current is the latest statement that wasn't autograd's, and Phase the present one.
	Current ID
	Phase   Phase
	// VisitBytes is what tensors took when Current began.
	VisitBytes int64
	Launches   int64
	Training
	// Late is true if it missed the start of the run, so that its counts are too low.
	Late bool

	byKey       map[uint64]ID
	framePhases map[uint64]Phase
}

// Request is one allocation, or one attempt.
type Request struct {
	Stack                 uint32
	Clock, Launches, Time int64
	// TensorBytes is what tensors took before it.
	Bytes, TensorBytes int64
}

// Statement returns nil if there is no such statement.
func (t *Tracker) Statement(id ID) *Statement {
	if id < 1 || int(id) > len(t.Statements) {
		return nil
	}
	return t.Statements[id-1]
}

// HeadOf returns the head of a statement's loop, or nil if it is in none.
func (t *Tracker) HeadOf(s *Statement) *Statement { return t.Statement(s.Head) }

// IsAutograd reports whether it stands for autograd's threads.
func (s *Statement) IsAutograd() bool { return s.Key == autogradKey }

// Find returns the statement of a stack. It is slow, so callers keep the answer.
func (t *Tracker) Find(table *callsite.Table, stack uint32, tensor bool) ID {
	if t.byKey == nil {
		t.byKey, t.framePhases = map[uint64]ID{}, map[uint64]Phase{}
		for i, s := range t.Statements {
			t.byKey[s.Key] = ID(i + 1)
		}
	}
	s, tracked := t.describe(table, stack, tensor)
	switch id, known := t.byKey[s.Key]; {
	case tracked && known:
		return id
	case !tracked || len(t.Statements) >= maxStatements:
		return Untracked
	}
	t.Statements = append(t.Statements, &s)
	t.byKey[s.Key] = ID(len(t.Statements))
	return ID(len(t.Statements))
}

// Moves reports whether a request from a statement would begin a visit.
func (t *Tracker) Moves(id ID, launches int64) bool {
	s := t.Statement(id)
	switch {
	case s == nil:
		return false
	case s.IsAutograd():
		return t.Phase != Backward || s.Pass != t.Passes
	case int(s.Trail) != len(*t.trailOf(s)) || s.Trail == 0:
		return true
	case s.Native: // each call of the driver's has its own stack, so only a loop brings one back
		return launches > t.Launches
	}
	return t.Phase == Backward && s.Phase != Backward && id == t.Current
}

func (t *Tracker) trailOf(s *Statement) *[]ID {
	if s.Worker {
		return &t.Trails[1]
	}
	return &t.Trails[0]
}

// Follow takes in a request from a statement, and returns that statement or nil.
func (t *Tracker) Follow(id ID, r Request) *Statement {
	const pause = 10 * time.Millisecond
	s := t.Statement(id)
	if s == nil {
		return nil
	}
	if t.Moves(id, r.Launches) {
		t.visit(id, s, r)
	} else if r.Stack == s.Stack {
		s.Repeats++
		if r.Time-s.LastTime >= int64(pause) {
			s.Pauses++
		}
	}
	s.LastClock, s.LastTime, t.Launches = r.Clock, r.Time, r.Launches
	if id == t.Current {
		s.RiseBytes, s.LargestBytes = max(s.RiseBytes, r.TensorBytes+r.Bytes-t.VisitBytes), max(s.LargestBytes, r.Bytes)
	}
	if !t.Updating {
		t.HighBytes = max(t.HighBytes, r.TensorBytes+r.Bytes)
	}
	return s
}

func (t *Tracker) visit(id ID, s *Statement, r Request) {
	if s.Visits == 0 {
		s.FirstClock, s.FirstBytes = r.Clock, r.TensorBytes
	}
	s.Visits, s.LastBytes = s.Visits+1, r.TensorBytes
	if s.IsAutograd() {
		// Given its own gradient, backward() makes no tensor on the thread that calls it.
		if caller := t.Statement(t.Current); caller != nil && t.Phase != Backward {
			t.beginBackward(caller)
		}
		t.Phase, s.Pass = Backward, t.Passes
		return
	}
	if trail := t.trailOf(s); s.Trail == 0 {
		*trail = append(*trail, id)
		s.Trail, s.Runs, s.RunVisits = int32(len(*trail)), s.Runs+1, 0
	} else {
		t.iterate(id, (*trail)[s.Trail-1:])
		*trail = (*trail)[:s.Trail]
	}
	s.RunVisits++
	if s.Worker && s.Phase < Forward && len(t.Trails[0]) > 0 && t.Phase >= Forward {
		return // it only fetches data for another thread's pass
	}
	t.Current, t.Phase, t.VisitBytes = id, s.Phase, r.TensorBytes
	t.enter(s, r.TensorBytes)
}

// iterate ends an iteration, whose statements are its head and its body.
func (t *Tracker) iterate(head ID, iteration []ID) {
	h, body := t.Statement(head), Phases(0)
	for _, id := range iteration {
		s := t.Statement(id)
		body |= 1 << s.Phase
		if s.Pass != 0 {
			body |= 1 << Backward
		}
		// Statements are numbered as they first run, so an inner loop's head has the higher number.
		s.Head = max(s.Head, head)
		if id != head {
			s.Trail = 0
		}
	}
	h.Body |= body
	t.endIteration(head, iteration, body)
}

// Whole reports whether a stored state has all that the tracker takes for granted.
func (t *Tracker) Whole() bool {
	onTrails := 0
	for _, s := range t.Statements {
		if s == nil {
			return false
		}
		if s.Trail != 0 {
			onTrails++
		}
	}
	for thread, trail := range t.Trails {
		for i, id := range trail {
			s := t.Statement(id)
			if s == nil || int(s.Trail) != i+1 || s.Worker != (thread == 1) {
				return false
			}
			onTrails--
		}
	}
	return onTrails == 0
}
