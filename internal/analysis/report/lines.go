package report

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Line is one cause of memory use.
type Line struct {
	Name     string
	Bytes    *int64
	Measured bool
	// Kind and Count are set for a line of buffers that aren't charged.
	Kind  event.Kind
	Count int64
}

// The lines' names, which are keys in JSON. In a program with tensors, the last three may replace the first.
const (
	CauseBuffers     = "buffers"
	CauseEarlier     = "earlier"
	CauseRounding    = "rounding"
	CausePools       = "pools"
	CauseStack       = "stack"
	CauseContext     = "context"
	CauseCode        = "code"
	CauseStreams     = "streams"
	CauseHeap        = "heap"
	CauseGuard       = "guard"
	CauseUnexplained = "unexplained"
	CauseTensors     = "tensors"
	CauseCached      = "cached"
	CauseOutside     = "outside"
)

// lineSet says which lines there are, and which of them can be known.
type lineSet struct{ read, modelled, guarded, attached bool }

func isModelled(a *ledger.Account) bool { return a.Device.Modelled() && !a.Foreign() }

// LinesAt returns an account's lines at a moment, with buffers first and unexplained last.
func LinesAt(p *replay.Process, a *ledger.Account, m ledger.Moment) []Line {
	return lineSet{a.Known(), isModelled(a), p.Guard != nil, p.Earlier.Attached}.at(m)
}

func (s lineSet) at(m ledger.Moment) (lines []Line) {
	add := func(name string, bytes int64, known, measured bool) {
		line := Line{Name: name, Measured: measured}
		if known {
			line.Bytes = &bytes
		}
		lines = append(lines, line)
	}
	add(CauseBuffers, m.Buffers, true, true)
	if s.attached {
		add(CauseEarlier, m.Earlier, s.read, true)
	}
	add(CauseRounding, m.Rounding, s.modelled, false)
	add(CausePools, m.Pools, s.modelled, m.Measured || m.Pools == 0)
	add(CauseStack, m.Stack, s.modelled, false)
	add(CauseContext, m.Context, s.read, true)
	add(CauseCode, m.Code, s.read, true)
	add(CauseStreams, m.Streams, s.read, true)
	add(CauseHeap, m.Heap, s.read, true)
	if s.guarded {
		add(CauseGuard, m.Guard, true, false)
	}
	add(CauseUnexplained, m.Unexplained, s.read, true)
	return lines
}

// LinesAgainst returns the lines against a newer figure of the driver's. What has moved since is unexplained.
func (e Entry) LinesAgainst(driverBytes *int64) []Line {
	lines := slices.Clone(e.Lines)
	if driverBytes != nil && e.DriverBytes != nil {
		last := &lines[len(lines)-1]
		last.Bytes = new(*last.Bytes + *driverBytes - *e.DriverBytes)
	}
	return lines
}
