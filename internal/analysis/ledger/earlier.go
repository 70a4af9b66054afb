package ledger

import "github.com/gpumem/gpumem/internal/trace/event"

// Earlier marks off what a process already had when its recording began. That is listed in no order, so it is no
// part of the program's flow.
type Earlier struct {
	Listing bool
	// Seq is the event that ended the list, or 0 if the recording is of the whole run.
	Seq int64
}

func (p *Process) earlier(e event.EarlierFields) { p.Earlier = Earlier{!e.Listed(), p.Seq} }

// BeganLate reports whether the recording missed the start of the run.
func (p *Process) BeganLate() bool { return p.Earlier.Seq != 0 }

// IsEarlier reports whether a buffer or tensor was there before the recording began.
func (p *Process) IsEarlier(b *Buffer) bool { return p.Earlier.Listing || b.Born < p.Earlier.Seq }
