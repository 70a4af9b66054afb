package ledger

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Holders is what the surveys of --holders found.
type Holders struct {
	// Nanos is what all took, and Time the last one's.
	Surveys, Nanos, Time int64
	// Unfinished is true if the last ran out of time.
	Unfinished bool
	Holdings   []Holding
}

// Holding is the tensors from one stack that one path keeps alive.
type Holding struct {
	Device int
	Stack  uint32
	// Shape is the largest tensor's, with its type.
	Path, Shape string
	// Cycle is true if only Python's collector would free them, and Varied if they have several shapes.
	Cycle, Varied bool
	// Count and Bytes are the last survey's. GraphNodes and MostBytes are the most that any has found.
	Count, Bytes, GraphNodes, MostBytes int64
}

func (h *Holders) begin(e event.SurveyFields, time int64) {
	h.Surveys, h.Nanos, h.Time, h.Unfinished = h.Surveys+1, h.Nanos+e.Nanos(), time, !e.Finished()
	for i := range h.Holdings {
		h.Holdings[i].Count, h.Holdings[i].Bytes = 0, 0
	}
}

func (p *Process) holder(e *event.Event) {
	const maxHoldings = 4096
	found, h := e.Holder(), &p.Holders
	b := p.Tensors[found.Address()]
	if b == nil {
		return
	}
	path, shape := e.Pair()
	path, shape = strings.ToValidUTF8(path, "\ufffd"), strings.ToValidUTF8(shape, "\ufffd")
	at := slices.IndexFunc(h.Holdings, func(old Holding) bool { return old.Stack == b.Stack && old.Device == b.Device && old.Path == path })
	if at < 0 {
		if len(h.Holdings) >= maxHoldings {
			return
		}
		at, h.Holdings = len(h.Holdings), append(h.Holdings, Holding{Device: b.Device, Stack: b.Stack, Path: path, Cycle: found.Cycle()})
	}
	held := &h.Holdings[at]
	if held.Count == 0 { // the largest comes first
		held.Shape, held.Varied = shape, false
	}
	held.Count, held.Bytes, held.Varied = held.Count+1, held.Bytes+b.Bytes, held.Varied || shape != held.Shape
	held.GraphNodes, held.MostBytes = max(held.GraphNodes, found.GraphNodes()), max(held.MostBytes, held.Bytes)
}
