package ledger

import (
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Earlier marks off what a process already had when its recording began. That is listed in no order, so it is no
// part of the program's flow.
type Earlier struct {
	Listing bool
	// Seq is the event that ended the list, or 0 if the recording is of the whole run.
	Seq int64
	// Attached is true if gpumem attached to the process. Its accounts then have a line for what isn't listed.
	Attached bool
}

// maxTouched is far more than a program makes before the list comes.
const maxTouched = 1 << 18

func (p *Process) attach() {
	p.Earlier, p.touched = Earlier{Seq: p.Seq, Attached: true}, map[uint64]bool{}
}

func (p *Process) earlier(e event.EarlierFields) {
	p.Earlier.Listing, p.Earlier.Seq = !e.Listed(), p.Seq
	if !e.Listed() || !p.Earlier.Attached {
		return
	}
	p.touched = nil
	for _, a := range p.Accounts { // a peak from before the list wouldn't show what is in it
		a.Peak, a.TensorPeak, a.SinceMark = Moment{}, Moment{}, Moment{}
	}
}

// BeganLate reports whether the recording missed the start of the run.
func (p *Process) BeganLate() bool { return p.Earlier.Seq != 0 }

// IsEarlier reports whether a buffer or tensor was there before the recording began.
func (p *Process) IsEarlier(b *Buffer) bool { return p.Earlier.Listing || b.Born < p.Earlier.Seq }

// isStale reports whether an entry of the list is for something that events have told of since gpumem attached.
// The program runs on while the list is made. Outside the list, it notes the key.
func (p *Process) isStale(key uint64) bool {
	switch {
	case p.touched == nil:
	case p.Earlier.Listing:
		return p.touched[key]
	case len(p.touched) < maxTouched:
		p.touched[key] = true
	}
	return false
}

// A segment has its first tensor's address, so the keys of isStale are kept apart by their low bits.
func segmentKey(id uint64) uint64 { return id&^event.HandleBit | 1 }
func totalsKey(a *Account) uint64 { return uint64(a.Ordinal)<<2 | 2 }

// takeEarlier takes bytes off the line, as far as it goes, and returns how many.
func (a *Account) takeEarlier(bytes int64) int64 {
	bytes = max(min(bytes, a.State.Earlier), 0)
	a.State.Earlier -= bytes
	return bytes
}

// freeEarlier counts only whole pages. The next reading finds whether the others went too.
func (p *Process) freeEarlier(bytes int64) {
	var holders []*Account
	for _, a := range p.ordered {
		if a.State.Earlier >= bytes {
			holders = append(holders, a)
		}
	}
	if len(holders) == 1 { // the event doesn't name its device
		a := holders[0]
		p.considerPeak(a)
		a.takeEarlier(bytes / stackpool.PageBytes * stackpool.PageBytes)
		a.State.Measured = false
	}
}

// wasInUse reports whether a device has no context that was made since gpumem attached.
func (p *Process) wasInUse(a *Account) bool {
	for _, c := range p.Contexts {
		if c.Device == a.Ordinal && !c.Earlier {
			return false
		}
	}
	return p.Earlier.Attached
}

// settleEarlier follows a reading. A line that has given back more than it was seen to take had the rest from before.
func (a *Account) settleEarlier() {
	s := &a.State
	for _, line := range []*int64{&s.Unexplained, &s.Code, &s.Streams, &s.Context, &s.Stack, &s.Heap, &s.Rounding} {
		*line += a.takeEarlier(-*line)
	}
}

func (p *Process) earlierContext(a *Account, e event.ContextFields) {
	c := p.Contexts[e.Handle()]
	if c == nil {
		c = &Context{Device: a.Ordinal, Born: p.Seq, Extra: stackpool.Plain, API: event.APICUDA, Earlier: true}
		p.Contexts[e.Handle()] = c
	}
	if limit := e.StackLimit(); c.Earlier && c.Limit == 0 && limit != nil {
		c.Limit, c.EarlierStack = *limit, stackpool.Bytes(*limit, c.Extra, a.Device.Threads)
	}
}
