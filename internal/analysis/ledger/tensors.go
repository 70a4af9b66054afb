package ledger

import (
	"math"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Torch is what is known of PyTorch's allocator in a process, beyond its tensors.
type Torch struct {
	// Settings is nil if they weren't recorded.
	Settings *string
	// Tracked is true once a tensor has come with its stream.
	Tracked bool
	// Retries counts the times that the driver refused it, and it gave back its cache and then succeeded.
	Retries int64
	// Shares counts the offers of its segments to other processes.
	Shares int64
	// Half is true if any of its kernels was of half precision, and nil if that wasn't recorded.
	Half *bool
}

func (p *Process) tensor(e *event.Event) {
	t := e.Tensor()
	a, address, change := p.account(t.Device()), t.Address(), t.Change()
	p.Progress.Launches = t.Launches()
	if p.isStale(address) {
		address, change = 0, 0
	}
	if old := p.Tensors[address]; old != nil {
		p.remove(p.Tensors, old)
	} else if change < 0 {
		p.considerPeak(a) // it was made unseen, but the allocator's total had it
	}
	if change > 0 {
		b := &Buffer{ID: address, Address: address, Bytes: min(change, event.MaxCount), Kind: event.Suballocated, Allocator: t.Allocator(), Stack: e.Stack, Time: e.Time}
		if address&event.HandleBit != 0 {
			b.Address = 0
		}
		if stream := t.Stream(); stream != event.Unknown {
			b.Stream = stream
		}
		if requested := t.RequestedBytes(); requested != nil {
			p.Torch.Tracked, b.SlackBytes = true, int32(min(max(b.Bytes-*requested, 0), math.MaxInt32))
		}
		p.insert(p.Tensors, a, b)
		a.LastMade = p.Seq
	}
	if t.Allocator() > event.AllocatorPyTorch {
		p.arrayTotals(a, t)
	} else if !p.isStale(totalsKey(a)) {
		a.setTotals(t.Allocator(), AllocatorTotals{AllocatedBytes: t.AllocatedBytes(), ReservedBytes: t.ReservedBytes()})
	}
	a.TensorTime = e.Time
}

// segment claims the driver's buffers in a range for the allocator. A pool with its own allocator has no other sign.
func (p *Process) segment(e event.SegmentFields) {
	for address, left := e.Address(), e.Bytes(); left > 0; {
		b := p.Buffers[address]
		if mapping, mapped := p.Mappings[address]; mapped {
			b = p.Buffers[mapping.Handle]
		}
		if b == nil || b.Bytes <= 0 {
			return
		}
		b.Allocator, b.Stream, b.Pool = event.AllocatorPyTorch, e.Stream(), e.Pool()
		p.site(p.account(uint64(b.Device)), b).Allocator = b.Allocator
		address, left = address+uint64(b.Bytes), left-b.Bytes
	}
}

func (p *Process) released(e event.ReleaseFields) {
	if b := p.Tensors[e.Address()]; b != nil && e.Type() == event.ReleaseCollected {
		site := p.site(p.account(uint64(b.Device)), b)
		if site.CollectedAt != site.Count {
			site.Collections++
		}
		b.Collected, site.Collected, site.CollectedAt = true, site.Collected+1, site.Count
	}
}

func (p *Process) share(id uint64) {
	if b := p.Buffers[id]; b != nil {
		b.Shared = true
		p.Torch.Shares++
	}
}

func (p *Process) settings(e *event.Event) {
	p.Torch.Settings = new(strings.ToValidUTF8(string(e.Text), "\ufffd"))
}

// autograd follows the first tensor from a stack.
func (p *Process) autograd(e *event.Event) {
	s, state := p.Flow.Statement(p.Flow.Find(&p.Table, e.Stack, true)), e.Autograd()
	if s == nil || state.Nodes() == nil {
		return
	}
	// The nodes before a statement's first tensor may be another statement's.
	s.Graph = s.Graph || state.GradMode() && *state.Nodes() > 0 && e.Stack != s.Stack
	s.GradKnown = true
}

// forgetRefusals drops the driver's refusals of an allocator that has now got what it asked for.
func (p *Process) forgetRefusals(b *Buffer) {
	before := len(p.Failures)
	p.Failures = slices.DeleteFunc(p.Failures, func(f *Failure) bool {
		// Without tensors, the sign is a segment as large, with nothing launched between. An expandable one grows by parts.
		again := b.IsTensor() || b.IsSegment() && b.Kind != event.Virtual && f.Retried && f.Launches == p.Progress.Launches
		return again && f.Device == b.Device && f.IsRefusal(&p.Table)
	})
	if len(p.Failures) < before {
		p.Torch.Retries++
	}
}

// ForgetRefusals is for an observer that skips tensors, to say that one has been made.
func (p *Process) ForgetRefusals(a *Account) {
	p.forgetRefusals(&Buffer{Kind: event.Suballocated, Device: a.Ordinal})
}
