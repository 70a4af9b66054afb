package ledger

import (
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Context is one context, and its share of its account's hidden lines.
type Context struct {
	Device int
	Born   int64
	Holds  Hidden
	Limit  int64
	Extra  stackpool.Extra
	// ArrayRounding is what its arrays took beyond their texels.
	ArrayRounding int64
	API           event.API
	// Earlier is true if it was made before gpumem attached. EarlierStack is then its stack pool at that time.
	Earlier      bool
	EarlierStack int64
}

// ContextSet holds a process's contexts, by their handles, and works out what each holds.
type ContextSet struct {
	Contexts map[uint64]*Context
	Pending  []Call
	Steps    []Step
}

// Call is one that may have moved memory, and awaits the reading that will say how much.
type Call struct {
	Cause      event.Cause
	Context    uint64
	Failed     bool
	StackLimit *int64
	HeapLimit  int64
	// Step describes the call, if it raised the stack limit.
	Step Step
}

// Step is a call that grew the stack pool: a kernel's first launch, or else one that set the limit.
type Step struct {
	Kernel       string
	Stack        uint32
	Device       int
	Seq          int64
	Bytes, Frame int64
	// Repeats counts the earlier launches that weren't a kernel's first.
	Repeats int64
	// Round is how often the kernel launched just before had run.
	Round int64
	// Asked is true if the program set the limit.
	Asked bool
}

const maxPending, maxSteps = 256, 64

func (p *Process) contextBegin(e event.ContextFields, stack uint32) {
	a := p.account(e.Device())
	if e.Earlier() {
		p.earlierContext(a, e)
	} else if p.Contexts[e.Handle()] == nil {
		p.Contexts[e.Handle()] = &Context{Device: a.Ordinal, Born: p.Seq, Limit: stackpool.DefaultLimit, Extra: stackpool.Plain, API: p.apiOf(e.Device())}
		p.await(Call{Cause: event.CauseContext, Context: e.Handle()})
	}
	if !a.HadContext {
		a.ContextStack = stack
	}
	a.HadContext, a.Teardown = true, nil
}

func (p *Process) contextEnd(handle uint64) {
	c := p.Contexts[handle]
	if c == nil {
		return
	}
	a := p.account(uint64(c.Device))
	p.considerPeak(a)
	delete(p.Contexts, handle)
	if p.contextOn(a, 0) == nil {
		a.Teardown = new(p.pin(a))
		a.explainLag(-a.Lag.Bytes)
		a.State.Earlier = 0
	}
	for _, b := range p.Buffers {
		// Pools and virtual memory belong to the device, and outlive a context.
		if b.Context == handle && b.Kind != event.Async && b.Kind != event.Graph && b.ID&event.HandleBit == 0 {
			owner := p.account(uint64(b.Device))
			p.site(owner, b).abandoned(b)
			p.discard(p.Buffers, owner, b)
		}
	}
	a.State.add(c.Holds, -1)
	a.State.Rounding -= c.ArrayRounding
	a.State.Measured = false
}

// contextOn returns the context of a handle if it is on a device, or else the device's oldest, or nil.
func (s *ContextSet) contextOn(a *Account, handle uint64) (oldest *Context) {
	if c := s.Contexts[handle]; c != nil && c.Device == a.Ordinal {
		return c
	}
	for _, c := range s.Contexts {
		if c.Device == a.Ordinal && (oldest == nil || c.Born < oldest.Born) {
			oldest = c
		}
	}
	return oldest
}
