// Package checkpoint stores a ledger's state, which in a thinned capture stands for the events that led to it.
package checkpoint

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

var errIncomplete = errors.New("the stored state is incomplete")

var options = sync.OnceValue(func() json.Options {
	var writers []*json.Marshalers
	var readers []*json.Unmarshalers
	for _, c := range codecs() {
		writers, readers = append(writers, c.write), append(readers, c.read)
	}
	return json.JoinOptions(json.WithMarshalers(json.JoinMarshalers(writers...)), json.WithUnmarshalers(json.JoinUnmarshalers(readers...)))
})

// Write stores a process as one JSON value.
func Write(out *jsontext.Encoder, p *ledger.Process) error {
	return json.MarshalEncode(out, store(p), options())
}

// Read restores a process, ready for more events.
func Read(in *jsontext.Decoder) (*ledger.Process, error) {
	stored := store(ledger.NewProcess())
	stored.Flow = nil
	err := json.UnmarshalDecode(in, stored, options())
	if err != nil {
		return nil, err
	}
	if !stored.whole() {
		return nil, errIncomplete
	}
	p := stored.restore()
	addAllocators(p)
	p.Resume()
	return p, nil
}

func store(p *ledger.Process) *process {
	aliases := map[int]int{}
	for number, alias := range p.Aliases {
		aliases[number] = alias.Ordinal + 1
	}
	return &process{
		p.PID, p.Parent, p.Command, p.Exit, counters(p.Counters), p.Notes, p.Seq, p.Start, p.Time,
		p.Modules, p.Stacks, p.PythonFrames, p.Accounts, aliases, p.Contexts, p.Pending,
		p.Buffers, p.Tensors, p.Mappings, p.Retained, p.RecentFrees,
		p.Failures, p.Neighbors, p.Steps, progress(p.Progress), marks{p.Marks.Open, p.Marks.Loops, p.Marks.Counts}, p.Objects, p.Guard,
		storeFlow(&p.Flow), p.Torch, p.Holders, p.Lifetimes, p.SpillLimitBytes, p.Earlier, placement(p.Placement),
	}
}

func (s *process) restore() *ledger.Process {
	aliases := map[int]ledger.Alias{}
	for number, shared := range s.Aliases {
		if a := s.Accounts[shared-1]; a != nil {
			aliases[number] = ledger.Alias{Ordinal: a.Ordinal, API: apiOf(a.Device.API != event.APIOpenCL)}
		}
	}
	return &ledger.Process{
		Seq: s.Seq, Start: s.Start, Time: s.Time, Progress: ledger.Progress(s.Progress), Guard: s.Guard, Flow: s.Flow.restore(), Torch: s.Torch,
		Holders: s.Holders, Lifetimes: s.Lifetimes, SpillLimitBytes: s.SpillLimitBytes, Earlier: s.Earlier,
		Program:    ledger.Program{PID: s.PID, Parent: s.Parent, Command: s.Command, Exit: s.Exit, Counters: ledger.Counters(s.Counters), Notes: s.Notes, Placement: ledger.Placement(s.Placement)},
		Table:      callsite.Table{Modules: s.Modules, Stacks: s.Stacks, PythonFrames: s.PythonFrames},
		AccountSet: ledger.AccountSet{Accounts: s.Accounts, Aliases: aliases},
		ContextSet: ledger.ContextSet{Contexts: s.Contexts, Pending: s.Pending, Steps: s.Steps},
		BufferSet:  ledger.BufferSet{Buffers: s.Buffers, Tensors: s.Tensors, Mappings: s.Mappings, Retained: s.Retained, RecentFrees: s.RecentFrees, Objects: s.Objects},
		FailureLog: ledger.FailureLog{Failures: s.Failures, Neighbors: s.Neighbors},
		Marks:      ledger.Marks{Open: s.Marks.Open, Loops: s.Marks.Loops, Counts: s.Marks.Counts},
	}
}

// whole reports whether the state has all that the ledger takes for granted.
func (s *process) whole() bool {
	whole := filled(s.Stacks) && filled(s.Accounts) && filled(s.Contexts) && filled(s.Buffers) && filled(s.Tensors) && filled(s.Marks.Loops) &&
		s.PythonFrames != nil && s.Mappings != nil && s.Marks.Counts != nil && !slices.Contains(s.Retained, nil) && !slices.Contains(s.Failures, nil)
	undecided := s.Lifetimes.Undecided
	if !whole || slices.Contains(undecided, nil) || uint(s.Lifetimes.Batch.Undecided) > uint(len(undecided)) {
		return false
	}
	for ordinal, a := range s.Accounts {
		whole = whole && a.Ordinal == ordinal && uint(ordinal) <= event.NoDevice && a.EdgePages != nil && filled(a.Sites) && filled(a.Marks)
	}
	for _, stack := range s.Stacks {
		for at := range stack.Native() {
			whole = whole && at.Module < len(s.Modules)
		}
	}
	return whole && new(s.Flow.restore()).Whole() && (s.Guard == nil || !slices.Contains(s.Guard.Faults, nil))
}

func filled[K comparable, V any](m map[K]*V) bool {
	return m != nil && !slices.Contains(slices.Collect(maps.Values(m)), nil)
}

// addAllocators fills in what the first release didn't store. It knew only PyTorch's allocator.
func addAllocators(p *ledger.Process) {
	implied := func(stack uint32, kind event.Kind) event.Allocator {
		if kind == event.Suballocated {
			return event.AllocatorPyTorch
		}
		return p.StackOf(stack).Library.Allocator()
	}
	for _, buffers := range []iter.Seq[*ledger.Buffer]{maps.Values(p.Buffers), maps.Values(p.Tensors), slices.Values(p.Retained), slices.Values(p.RecentFrees[:])} {
		for b := range buffers {
			if b != nil {
				b.Allocator = cmp.Or(b.Allocator, implied(b.Stack, b.Kind))
			}
		}
	}
	for _, a := range p.Accounts {
		for key, s := range a.Sites {
			s.Allocator = cmp.Or(s.Allocator, implied(key.Stack(), key.Kind()))
		}
		if a.Allocators == nil {
			a.Allocators = []ledger.AllocatorTotals{event.AllocatorPyTorch: {AllocatedBytes: a.State.TensorBytes, ReservedBytes: a.State.TensorReservedBytes}}
		}
	}
}
