package eventtest

import (
	"math/rand/v2"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Churn adds about n records of a plausible program, which uses every sort of state that a ledger has.
// Its addresses are its own, so it may be called again.
func (r *Run) Churn(random *rand.Rand, n uint64) {
	stacks := []uint32{r.Line(10, ""), r.Line(20, ""), r.Line(30, "libcublas.so")}
	var buffers, tensors []uint64
	for end := r.Events + n; r.Events < end; r.Launches += random.Uint64N(3) {
		stack, address, bytes := stacks[random.IntN(3)], r.Events<<24, 1+random.Uint64N(8<<20)
		switch choice := random.IntN(16); {
		case choice < 4 && len(buffers) < 50:
			r.Alloc(stack, []event.Kind{event.Linear, event.Async, event.Pinned, event.Buffer}[random.IntN(4)], address, bytes)
			buffers = append(buffers, address)
		case choice < 8 && len(buffers) > 0:
			at := random.IntN(len(buffers))
			r.Free(buffers[at])
			if choice == 7 {
				r.Log(event.FreeFailed, 0, "", buffers[at])
			} else {
				buffers = append(buffers[:at], buffers[at+1:]...)
			}
		case choice < 10 && len(tensors) < 50:
			r.Tensor(stack, address, 512)
			tensors = append(tensors, address)
		case choice < 12 && len(tensors) > 0:
			r.Tensor(0, tensors[0], -512)
			tensors = tensors[1:]
		case choice == 12:
			r.Mark(event.MarkType(random.Uint64N(3)), random.Uint64N(2), []string{"step", "cut \xe2\x82"}[random.IntN(2)])
		case choice == 13:
			r.Call(event.CauseStream + event.Cause(random.IntN(3)))
		case choice == 14:
			r.Read(FreshBytes + random.Uint64N(64)<<21)
		case len(buffers) > 0 && random.IntN(3) == 0:
			r.Log(event.Commit, 0, "", buffers[random.IntN(len(buffers))], 0, r.Launches)
		case len(buffers) > 0 && len(buffers) < 50 && random.IntN(2) == 0:
			buffers = append(buffers, buffers[random.IntN(len(buffers))])
			r.Log(event.Retain, stack, "", buffers[len(buffers)-1])
		case random.IntN(4) == 0:
			r.OutOfMemory(stack, "cuMemAlloc", event.CauseNone, 1<<40, bytes)
		}
	}
}

// Nonsense adds n well-formed records that no agent would write.
func (r *Run) Nonsense(random *rand.Rand, n int) {
	values := []uint64{0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 9, 10, 11, 14, 63, 90, 255, 1<<64 - 4, Context, 1 << 21, 1 << 40, 1 << 60, event.HandleBit, event.Unknown}
	texts := []string{"", "step", "\x1b[2J\x00\x1b[2J", "\xff\xfe", "/libc10_cuda.so", "_ZN"}
	for range n {
		fields := make([]uint64, min(random.IntN(30), 12))
		for i := range fields {
			fields[i] = values[random.IntN(len(values))]
		}
		r.Log(event.Type(random.IntN(int(event.Spill)+2)), random.Uint32N(4), texts[random.IntN(len(texts))], fields...)
	}
}
