package history

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Mark is one occurrence of an NVTX range, or of a mark, which is a Point.
type Mark struct {
	Name                   string
	Point                  bool
	Seq, EndSeq, Time, End int64
	// Number says which of its name it is, from 1. It is 0 if that isn't known.
	Number int64

	id uint64
	// iteration is its number within the loop of names that differ only in their digits.
	loop      *ledger.Loop
	iteration int64
	// weight is a range's length, or the time since the last point. The lightest go first.
	weight int64
}

type marks struct {
	limit           int
	open, closed    []Mark
	seen, lastPoint int64
}

// maxOpen is the ledger's.
const maxOpen = 128

func (m *marks) apply(p *ledger.Process, e *event.Event) {
	seq := p.Seq
	if e.Mark().Type() == event.MarkEnd {
		if at := slices.IndexFunc(m.open, func(r Mark) bool { return r.id == e.Mark().Range() }); at >= 0 {
			m.close(m.open[at], seq, e.Time)
			m.open = slices.Delete(m.open, at, at+1)
		}
		return
	}
	m.seen++
	mark := Mark{Name: string(e.Text), Point: e.Mark().Type() == event.MarkPoint, Seq: seq, Time: e.Time, id: e.Mark().Range()}
	mark.Number, mark.loop = p.Marks.Counts[mark.Name], p.Marks.LoopOf(mark.Name)
	if mark.loop != nil {
		mark.iteration = mark.loop.Count
	}
	if mark.Point {
		mark.weight, m.lastPoint = e.Time-m.lastPoint, e.Time
		m.close(mark, seq, e.Time)
		return
	}
	if len(m.open) == maxOpen {
		m.open = slices.Delete(m.open, 0, 1)
	}
	m.open = append(m.open, mark)
}

func (m *marks) close(mark Mark, seq, time int64) {
	mark.EndSeq, mark.End = seq, max(time, mark.Time)
	mark.weight += mark.End - mark.Time
	m.closed = append(m.closed, mark)
	if len(m.closed) >= 2*m.limit {
		m.thin()
	}
}

func (m *marks) thin() {
	if len(m.closed) > m.limit {
		slices.SortFunc(m.closed, func(a, b Mark) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.Seq, b.Seq)) })
		m.closed = m.closed[:m.limit]
	}
}

// Marks returns the ranges and marks in the order that they began, and how many were left out.
// Those still open end with the process's last event.
func (p *Process) Marks(of *ledger.Process) (kept []Mark, omitted int64) {
	m := &p.marks
	for _, mark := range m.open {
		m.close(mark, of.Seq, of.Time)
	}
	m.open = nil
	m.thin()
	slices.SortFunc(m.closed, func(a, b Mark) int { return cmp.Compare(a.Seq, b.Seq) })
	return m.closed, m.seen - int64(len(m.closed))
}
