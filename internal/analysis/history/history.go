// Package history follows a replay, and keeps a bounded record of how each account changed.
//
// A short run is kept whole. A long one is sampled, and every state that is kept is exact.
package history

import (
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Limits bound what is kept.
type Limits struct {
	// Spans is how many stretches an account's states are divided into. Each keeps up to three.
	Spans int
	// Buffers is how many freed buffers are kept, in all. With 0, no sample is Listed.
	Buffers int
	// Marks is how many ranges and marks are kept of each process, and about how many steps.
	Marks int
}

// History is a ledger.Observer.
type History struct {
	limits    Limits
	processes map[*ledger.Process]*Process
	tracks    []*Track
	// freed counts the buffers that tracks hold, which are pruned when it reaches pruneAt.
	freed, pruneAt int
}

// Process is one process's history.
type Process struct {
	// FirstSeq is that of the first state seen. It is over 2 if the capture was thinned, and 0 if none was seen.
	FirstSeq int64
	tracks   []*Track
	marks    marks
	flow     flow
}

// New returns an empty history.
func New(limits Limits) *History {
	return &History{limits: limits, processes: map[*ledger.Process]*Process{}}
}

// Of returns what was seen of a process.
func (h *History) Of(p *ledger.Process) *Process {
	past := h.processes[p]
	if past == nil {
		past = &Process{marks: marks{limit: h.limits.Marks}, flow: flow{limit: h.limits.Marks}}
		h.processes[p] = past
	}
	return past
}

// Track returns what was seen of an account, which may be nothing.
func (p *Process) Track(a *ledger.Account) *Track {
	if t := p.trackOn(a.Ordinal); t != nil {
		return t
	}
	return &Track{}
}

func (p *Process) trackOn(ordinal int) *Track {
	for _, t := range p.tracks {
		if t.account.Ordinal == ordinal {
			return t
		}
	}
	return nil
}

// Applied notes each state that an event has changed.
func (h *History) Applied(p *ledger.Process, e event.Event) {
	past := h.Of(p)
	switch e.Type {
	case event.Mark:
		past.marks.apply(p, &e)
	case event.Alloc:
		past.countNew(p, e.Alloc().ID())
	case event.FreeFailed:
		past.countNew(p, e.FreeFailed().ID())
	}
	past.flow.apply(p, &e)
	if past.FirstSeq == 0 {
		past.FirstSeq = p.Seq + 1
	}
	if len(past.tracks) < len(p.Accounts) {
		h.addTracks(past, p)
	}
	for _, t := range past.tracks {
		t.look(p, h.limits.Spans)
	}
	if e.Type == event.Fault {
		past.pinFault(p)
	}
	if h.freed > h.pruneAt {
		h.prune()
	}
}

// pinFault does nothing for a fault that repeats another, so the ledger's bound on them holds here too.
func (p *Process) pinFault(in *ledger.Process) {
	if in.Guard == nil || len(in.Guard.Faults) == 0 {
		return
	}
	f := in.Guard.Faults[len(in.Guard.Faults)-1]
	if t := p.trackOn(f.Device); t != nil && f.Seq == in.Seq {
		t.pin()
	}
}

// Freed keeps a buffer until it is known that no sample lists it.
func (h *History) Freed(p *ledger.Process, b *ledger.Buffer) {
	if t := h.Of(p).count(b, -1); t != nil && t.lists {
		t.freed = append(t.freed, b)
		h.freed++
	}
}

func (p *Process) countNew(in *ledger.Process, id uint64) {
	if b := in.Buffers[id]; b != nil && b.Born == in.Seq {
		p.count(b, 1)
	}
}

func (p *Process) count(b *ledger.Buffer, sign int64) *Track {
	t := p.trackOn(b.Device)
	if t != nil {
		t.tally.Count(b, sign)
		t.touched = true
	}
	return t
}

// addTracks starts from the buffers that are there, because a thinned capture begins with some.
func (h *History) addTracks(past *Process, p *ledger.Process) {
	for ordinal, a := range p.Accounts {
		if past.trackOn(ordinal) != nil {
			continue
		}
		t := &Track{account: a, width: 1, listWidth: 1, lists: h.limits.Buffers > 0}
		for _, b := range p.Buffers {
			if b.Device == ordinal {
				t.tally.Count(b, 1)
			}
		}
		past.tracks, h.tracks = append(past.tracks, t), append(h.tracks, t)
	}
}

// Finish brings the history within its limits, once the replay is over.
func (h *History) Finish() {
	for _, t := range h.tracks {
		t.closeLatest(t.latest.Time, h.limits.Spans)
	}
	h.prune()
}

// prune lets go of buffers that no sample lists, and lists fewer samples for as long as too many are left.
func (h *History) prune() {
	h.freed = 0
	for _, t := range h.tracks {
		h.freed += t.prune()
	}
	for h.freed > h.limits.Buffers {
		var fullest *Track
		for _, t := range h.tracks {
			if t.listWidth < t.states && (fullest == nil || len(t.freed) > len(fullest.freed)) {
				fullest = t
			}
		}
		if fullest == nil || len(fullest.freed) == 0 {
			break
		}
		fullest.listWidth *= 2
		h.freed -= len(fullest.freed)
		h.freed += fullest.prune()
	}
	h.pruneAt = h.freed + max(h.freed, h.limits.Buffers)/2
}
