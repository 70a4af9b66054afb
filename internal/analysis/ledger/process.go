// Package ledger replays a traced process's events into accounts that sum to the driver's figure.
//
// It takes one pass, and memory that follows the live buffers. Package checkpoint stores its state.
package ledger

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Process is one traced process, as far as its events have been applied.
// Each part keeps one sort of state. Process's own methods are for the events that change several.
type Process struct {
	// Seq counts the events applied, CloseRanges among them. Start and Time are the first's and the last's.
	Seq, Start, Time int64

	Program
	callsite.Table
	AccountSet
	ContextSet
	BufferSet
	FailureLog
	Progress  Progress
	Marks     Marks
	Flow      iterations.Tracker
	Torch     Torch
	Holders   Holders
	Lifetimes Lifetimes
	Earlier   Earlier
	// SpillLimitBytes is 0 unless the process ran under --spill.
	SpillLimitBytes int64
	// Guard is nil unless the process ran under --guard.
	Guard *Guard

	observer Observer
	// touched is nil except between gpumem's attaching and the list of what was there.
	touched map[uint64]bool
	// now is the time of the event that is being applied. Time is still the one before's.
	now int64
}

// Observer follows a replay, and must change nothing in it.
type Observer interface {
	// Applied is called after each event, whose text is valid only during the call.
	Applied(p *Process, e event.Event)
	// Freed is called as a buffer or tensor dies. The buffer may be kept.
	Freed(p *Process, b *Buffer)
}

// NewProcess returns a process with no events.
func NewProcess() *Process {
	return &Process{
		Table:      callsite.NewTable(),
		AccountSet: AccountSet{Accounts: map[int]*Account{}, Aliases: map[int]Alias{}},
		ContextSet: ContextSet{Contexts: map[uint64]*Context{}},
		BufferSet:  BufferSet{Buffers: map[uint64]*Buffer{}, Tensors: map[uint64]*Buffer{}, Mappings: map[uint64]Mapping{}},
		Marks:      Marks{Loops: map[string]*Loop{}, Counts: map[string]int64{}},
	}
}

// Resume readies a process for more events, once its exported fields have been set from a checkpoint.
func (p *Process) Resume() {
	p.latestPin = p.Seq
	p.orderAccounts()
	p.Lifetimes.rejoin(p.Retained)
}

// Replay applies whole records, and returns how many bytes were left over.
func (p *Process) Replay(records []byte) (torn int) {
	var e event.Event
	for n := event.Next(records, &e); n > 0; n = event.Next(records, &e) {
		records = records[n:]
		p.Seq++
		if p.Seq == 1 {
			p.Start = e.Time
		}
		p.now = e.Time
		p.apply(&e)
		p.Time = e.Time
		if p.observer != nil {
			p.observer.Applied(p, e)
		}
	}
	return len(records)
}

// apply ignores types that it doesn't know, which a later agent may write.
func (p *Process) apply(e *event.Event) {
	switch e.Type {
	case event.Process:
		p.begin(e)
	case event.Rank:
		p.place(e)
	case event.Exit:
		p.Exit = new(int(e.Exit().Status()))
	case event.Note:
		p.note(string(e.Text))
	case event.Module, event.PythonFrame, event.CallStack:
		p.Define(e)
	case event.Device:
		p.describe(e)
		if p.Earlier.Attached { // its contexts may never be told of
			p.account(e.Device().Device()).HadContext = true
		}
	case event.Attach:
		p.attach()
	case event.Cell:
		p.NameCell(string(e.Text), e.Cell().Number())
	case event.Context:
		p.contextBegin(e.Context(), e.Stack)
	case event.ContextEnd:
		p.contextEnd(e.ContextEnd().Handle())
	case event.Call:
		p.call(e)
	case event.Reading:
		p.reading(e.Reading())
	case event.Alloc:
		p.alloc(e)
	case event.Free:
		p.free(e.Free())
	case event.FreeFailed:
		p.undoFree(e.FreeFailed().ID())
	case event.Map:
		p.mapHandle(e.Map())
	case event.Unmap:
		p.unmap(e.Unmap())
	case event.Retain:
		p.retain(e)
	case event.Commit:
		p.commit(e.Commit())
	case event.Tensor:
		if !p.Marks.watch.SkipTensors {
			p.tensor(e)
		}
	case event.Segment:
		p.segment(e.Segment())
	case event.Release:
		p.released(e.Release())
	case event.Share:
		p.share(e.Share().ID())
	case event.Settings:
		p.settings(e)
	case event.Autograd:
		p.autograd(e)
	case event.PoolLimit:
		p.poolLimit(e.PoolLimit())
	case event.Earlier:
		p.earlier(e.Earlier())
	case event.Spill:
		p.SpillLimitBytes = e.Spill().Bytes()
	case event.Precision:
		p.Torch.Half = new(e.Precision().Half())
	case event.Survey:
		p.Holders.begin(e.Survey(), e.Time)
	case event.Holder:
		p.holder(e)
	case event.Fraction:
		p.account(e.Fraction().Device()).Fraction = float64(e.Fraction().Billionths()) / 1e9
	case event.Lease:
		p.account(e.Lease().Device()).LeaseBytes = new(e.Lease().Bytes())
	case event.Neighbor:
		p.neighbor(e)
	case event.Failure:
		p.failure(e)
	case event.Mark:
		p.mark(e)
	case event.Guard:
		p.Guard = &Guard{FrontBytes: e.Guard().FrontBytes(), BackBytes: e.Guard().BackBytes(), EveryLaunch: e.Guard().EveryLaunch()}
	case event.Fault:
		p.fault(e)
	}
}
