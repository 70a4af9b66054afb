package allocator

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// sized is a request, by a call stack that other runs of the program have too. It is all or part of an op's bytes.
type sized struct {
	stack uint64
	bytes int64
	op    int
	// number is the stack's in its own run.
	number uint32
}

var seed = maphash.MakeSeed()

// nameStacks replaces stacks' numbers, which differ from run to run. A failed request has native frames beside its
// Python ones, so those count only where there are no others.
func (q *Requests) nameStacks(table *callsite.Table) {
	names := map[uint32]uint64{}
	for i, s := range q.sized {
		if _, known := names[s.number]; !known {
			var hash maphash.Hash
			hash.SetSeed(seed)
			for at := range table.StackOf(s.number).Native() {
				if at.Module >= 0 && !table.StackOf(s.number).HasPython() {
					maphash.WriteComparable(&hash, at.Address)
				}
			}
			for id := range table.StackOf(s.number).Python() {
				maphash.WriteComparable(&hash, table.PythonFrames[id].Function)
				maphash.WriteComparable(&hash, table.PythonFrames[id].Line)
			}
			names[s.number] = hash.Sum64()
		}
		q.sized[i].stack = names[s.number]
	}
}

// growth says how a request's size depends on a value: as bytes × ratio^power, or else by so much for each unit.
type growth struct{ power, slope float64 }

// Trend is one run's requests, with how each grows with some value of the program's.
type Trend struct {
	*Requests
	value   int64
	growths []growth
}

// Sample is the requests of a run with one value. They must be from a Collector that kept stacks.
type Sample struct {
	*Requests
	Value int64
	// Place names the run's stacks.
	Place func(stack uint32) *callsite.Place
}

type request struct {
	stack uint64
	bytes int64
}

// pairer hands out a sample's sizes, by stack and in order.
type pairer struct {
	value int64
	left  map[uint64][]int64
	seen  map[request]bool
}

func newPairer(s Sample) *pairer {
	p := &pairer{s.Value, map[uint64][]int64{}, map[request]bool{}}
	for _, r := range s.sized {
		p.left[r.stack], p.seen[request{r.stack, r.bytes}] = append(p.left[r.stack], r.bytes), true
	}
	return p
}

// next returns how a request grows, going by the one in the same place, or false if there is none.
func (p *pairer) next(r request, value int64) (growth, bool) {
	if len(p.left[r.stack]) == 0 {
		return growth{}, false
	}
	paired, ratio := p.left[r.stack][0], float64(p.value)/float64(value)
	p.left[r.stack] = p.left[r.stack][1:]
	powers := []float64{1, 0, 2, 3}
	expected := func(power float64) int64 { return int64(math.Round(float64(r.bytes) * math.Pow(ratio, power))) }
	exact := slices.IndexFunc(powers, func(power float64) bool { return expected(power) == paired })
	if exact < 0 { // a workspace that only one run needed puts the rest of its stack out of step
		exact = slices.IndexFunc(powers, func(power float64) bool { return p.seen[request{r.stack, expected(power)}] })
	}
	switch power := math.Log(float64(paired)/float64(r.bytes)) / math.Log(ratio); {
	case exact >= 0:
		return growth{power: powers[exact]}, true
	case power > 1.1 && power < 3.5:
		return growth{power: power}, true
	case power > 0:
		return growth{slope: float64(paired-r.bytes) / float64(p.value-value)}, true
	}
	return growth{power: 1}, true
}

// NewTrend pairs each of a run's requests with that of the first other run that has it. One that none has is taken
// to grow as the last like it did, or else in proportion.
func NewTrend(base Sample, others []Sample) Trend {
	var pairers []*pairer
	for _, other := range others {
		pairers = append(pairers, newPairer(other))
	}
	type known struct {
		growth
		from int
	}
	t, earlier := Trend{base.withOptionalWorkspaces(), base.Value, make([]growth, len(base.sized))}, map[request]known{}
	for i, s := range base.sized {
		r := request{s.stack, s.bytes}
		best, seen := earlier[r]
		if !seen {
			best = known{growth{power: 1}, len(pairers)}
		}
		for from, p := range slices.Backward(pairers) {
			if g, found := p.next(r, base.Value); found && from <= best.from {
				best = known{g, from}
			}
		}
		t.growths[i], earlier[r] = best.growth, best
	}
	return t
}

// withOptionalWorkspaces turns cuDNN's into attempts, because if one is refused, PyTorch goes on to a plan that needs less.
// A workspace is what a convolution frees before it asks for anything else.
func (s Sample) withOptionalWorkspaces() *Requests {
	q, convolutions := *s.Requests, map[uint32]bool{}
	q.ops = slices.Clone(q.ops)
	for _, r := range q.sized {
		request, later := &q.ops[r.op], q.ops[r.op+1:]
		if request.kind != opAllocate {
			continue
		}
		next := slices.IndexFunc(later, func(o op) bool { return o.kind == opAllocate || o.kind == opFree })
		if next < 0 || later[next].kind != opFree || later[next].slot != request.slot {
			continue
		}
		if _, known := convolutions[r.number]; !known {
			convolutions[r.number] = s.Place(r.number).InConvolution()
		}
		if convolutions[r.number] {
			request.kind, later[next].kind = opAttempt, opNothing
		}
	}
	return &q
}

// At returns the requests that the program would make with another value.
func (t Trend) At(value int64) *Requests {
	q := *t.Requests
	q.ops = slices.Clone(q.ops)
	ratio := float64(value) / float64(t.value)
	for i, s := range q.sized {
		g := t.growths[i]
		bytes := float64(s.bytes)*math.Pow(ratio, g.power) + g.slope*float64(value-t.value)
		o := &q.ops[s.op]
		o.bytes = min(o.bytes+int64(min(max(math.Round(bytes), 1), event.MaxCount>>8))-s.bytes, event.MaxCount>>8)
	}
	return &q
}
