package ledger

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

func (p *Process) call(e *event.Event) {
	made := e.Call()
	p.Progress.Launches = made.Launches()
	c := Call{Cause: made.Cause(), Context: made.Context(), Failed: made.Result() != 0, StackLimit: made.StackLimit(), HeapLimit: made.HeapLimit()}
	if c.Cause == event.CauseLaunch && !c.Failed {
		c.Step = Step{Kernel: string(e.Text), Stack: e.Stack, Seq: p.Seq, Repeats: made.Launches() - p.Progress.FirstLaunches, Round: made.KernelRuns()}
		p.Progress.launchedFirst()
		if context := p.Contexts[c.Context]; context != nil {
			p.account(uint64(context.Device)).launched(made.Frame())
		}
	}
	if c.Cause == event.CauseLimit && !c.Failed {
		c.Step = Step{Stack: e.Stack, Seq: p.Seq, Asked: true}
	}
	p.await(c)
}

func (p *Process) await(c Call) {
	if len(p.Pending) == maxPending {
		// Busy threads are spoiling every reading. The least telling call is the one to forget.
		least := slices.MinFunc(p.Pending, func(a, b Call) int { return cmp.Compare(a.Cause, b.Cause) })
		at := slices.Index(p.Pending, least)
		p.Pending = slices.Delete(p.Pending, at, at+1)
	}
	if c.Context != 0 || !slices.Contains(p.Pending, c) {
		p.Pending = append(p.Pending, c)
	}
	for _, a := range p.Accounts {
		a.State.Measured = false
	}
}

// reading makes the lines sum to the driver's figure, by putting the
// difference down to the calls since the last reading, if there were any.
func (p *Process) reading(e event.ReadingFields) {
	a, driver := p.account(e.Device()), e.ProcessBytes()
	unlisted := driver == nil && a.Read // it has left the driver's list
	if !unlisted && p.apiOf(e.Device()) != event.APIOpenCL {
		a.reserve(e.PoolBytes())
	}
	if uint64(a.Ordinal) != e.Device() {
		return // an alias, and the device is read under its own number too
	}
	calls := p.takePending(a)
	if unlisted {
		return
	}
	a.State.FreeBytes = e.FreeBytes()
	var rest *int64
	if driver != nil {
		rest = new(*driver - a.State.Total())
		if !a.Read && p.wasInUse(a) {
			a.State.Earlier, *rest = a.State.Earlier+*rest, 0
		}
		a.Read, a.State.Measured = true, true
	}
	for _, call := range calls {
		p.explainStack(a, call, rest)
	}
	if rest != nil {
		p.explainRest(a, calls, a.explainLag(*rest))
		a.settleEarlier()
	}
	p.considerPeak(a)
}

// takePending returns the calls that bear on a device. Each device is read in turn,
// and a call with no context may bear on any, so those wait for the last.
func (p *Process) takePending(a *Account) (calls []Call) {
	last := true
	for ordinal := range p.Accounts {
		last = last && (ordinal <= a.Ordinal || ordinal == event.NoDevice)
	}
	p.Pending = slices.DeleteFunc(p.Pending, func(call Call) bool {
		c := p.Contexts[call.Context]
		if c == nil || c.Device == a.Ordinal || call.Cause == event.CauseContext || call.Cause == event.CauseCode {
			calls = append(calls, call)
		}
		return last
	})
	return calls
}

// explainStack takes the stack pool's change, by the model, out of rest. rest is nil if nothing was measured.
func (s *ContextSet) explainStack(a *Account, call Call, rest *int64) {
	c := s.Contexts[call.Context]
	if c == nil || c.Device != a.Ordinal || call.Cause < event.CauseCode {
		return
	}
	raised := call.StackLimit != nil && *call.StackLimit > c.Limit
	if raised || call.StackLimit != nil && c.API != event.APIOpenCL { // OpenCL's figure is the kernel's own
		c.Limit = *call.StackLimit
	}
	change := stackpool.Bytes(c.Limit, c.Extra, a.Device.Threads) - c.Holds.Stack - c.EarlierStack
	switch {
	case rest == nil:
	case call.Failed:
		change = max(min(*rest, 0), -c.Holds.Stack) // the old pool was freed, and no new one made
	case call.Cause == event.CauseCode && change > *rest:
		change = 0 // the pool is still gone
	default:
		change += c.inferExtra(a.Device, call, *rest-change)
		change = max(min(change, max(*rest, 0)), min(*rest, 0), -c.Holds.Stack)
	}
	a.hold(c, Hidden{Stack: change})
	if rest != nil {
		*rest -= change
	}
	a.State.StackLimit = c.Limit
	if step := call.Step; raised && step.Seq != 0 && len(s.Steps) < maxSteps {
		step.Device, step.Bytes, step.Frame = a.Ordinal, change, c.Limit
		s.Steps = append(s.Steps, step)
	}
}

// inferExtra recognises the first use of a module with printf, assert or malloc
// by the size of what it took, because the driver doesn't say. It returns the pool's growth.
func (c *Context) inferExtra(d Device, call Call, surplus int64) int64 {
	const measuredCapability, codeAllowance = 90, 16 * size.MiB
	if d.Capability != measuredCapability || call.Cause != event.CauseCode && call.Cause != event.CauseLaunch {
		return 0
	}
	for _, extra := range []stackpool.Extra{stackpool.Malloc, stackpool.Assert, stackpool.Printf} {
		growth := stackpool.Bytes(c.Limit, extra, d.Threads) - stackpool.Bytes(c.Limit, c.Extra, d.Threads)
		beyond := surplus - growth
		if extra == stackpool.Malloc && beyond >= call.HeapLimit {
			beyond -= call.HeapLimit
		}
		if extra > c.Extra && beyond >= 0 && beyond <= codeAllowance {
			c.Extra = extra
			return growth
		}
	}
	return 0
}

func (s *ContextSet) explainRest(a *Account, calls []Call, rest int64) {
	if len(calls) == 0 {
		a.State.Unexplained += rest
		return
	}
	call := slices.MaxFunc(calls, func(a, b Call) int { return cmp.Compare(a.Cause, b.Cause) })
	c := s.contextOn(a, call.Context)
	switch {
	case c == nil:
		a.State.Context += rest
	case call.Cause == event.CauseContext:
		a.hold(c, Hidden{Context: rest})
	case call.Cause == event.CauseGuard:
		a.hold(c, Hidden{Guard: rest})
	case call.Cause == event.CauseStream:
		a.hold(c, Hidden{Streams: rest})
	case call.Cause == event.CauseArray:
		a.State.Rounding += rest
		c.ArrayRounding += rest
	case call.Cause == event.CauseLimit && c.Holds.Heap > 0:
		a.hold(c, Hidden{Heap: rest})
	case call.Cause == event.CauseLimit:
		a.hold(c, Hidden{Context: rest})
	case c.Extra == stackpool.Malloc && c.Holds.Heap == 0 && call.HeapLimit > 0 && rest >= call.HeapLimit:
		heap := min(rest, stackpool.RoundUp(call.HeapLimit, stackpool.PageBytes)+stackpool.PageBytes)
		a.hold(c, Hidden{Heap: heap, Code: rest - heap})
	default:
		a.hold(c, Hidden{Code: rest})
	}
}

func (a *Account) hold(c *Context, change Hidden) {
	c.Holds.add(change, 1)
	a.State.add(change, 1)
}
