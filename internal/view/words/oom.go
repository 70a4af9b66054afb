package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/sys/cxxname"
	"github.com/gpumem/gpumem/internal/sys/size"
)

func (t *Text) outOfMemory(e *findings.OutOfMemory) {
	t.request(e)
	t.Headline += during(e.Position, e.Iteration)
	if e.Request != findings.ForNoDevice && e.Request != findings.ForHostMemory {
		t.cause(e)
		t.limit(e)
		t.others(e)
	}
	t.spillAdvice(e)
	switch e.Outcome {
	case findings.Recovered:
		t.head("recovered from running %s", t.Headline)
		t.add("The program went on to allocate or launch, so this wasn't fatal.")
	case findings.RanOutAgain:
		t.head("ran %s", t.Headline)
		t.add("The program went on, and soon ran out again.")
	case findings.ExitedWell:
		t.head("ran %s", t.Headline)
		t.add("The program did no more GPU work, but exited with 0: it handled the error, or never checked for it.")
	}
	if e.Count > 1 {
		t.add("This happened %s times there; the figures are the last one's.", size.Count(e.Count))
	}
}

func (t *Text) request(e *findings.OutOfMemory) {
	switch site := e.Place.Label; e.Request {
	case findings.ForNoDevice:
		t.head("out of memory in %s, at %s", e.Call, site)
		t.add(`The call had no context, so what was free isn't known. Check each GPU with "gpumem", and ulimit -v.`)
	case findings.ForHostMemory:
		t.head("out of host memory in %s, called from %s", e.Call, site)
		t.add("It asked to lock %s. Ask for less, or check the machine's RAM and ulimit -l.", amount(e.RequestedBytes))
	case findings.ForFirstUse:
		t.head("out of memory at the first use of %s %d (%s), at %s", e.Object.Object.Kind, e.Object.Number(), size.Format(e.Object.Bytes), site)
		t.firstUse(e)
	case findings.ForLaunch:
		t.head("out of memory at the first launch of %s", cmp.Or(cxxname.Short(e.Kernel), "a kernel"))
		if e.Place.Site.Kind != callsite.Unrecorded {
			t.Headline += " (" + e.Place.Lead.Where() + ")"
		}
		t.stack(e, "frame", "launch")
	case findings.ForStackLimit:
		t.head("out of memory in raising the stack limit, at %s", site)
		t.stack(e, "limit", "call")
	case findings.ForTensor:
		t.head("out of memory for a tensor of %s, at %s", amount(e.RequestedBytes), site)
	case findings.ForContext:
		t.head("out of memory in making a context, at %s", site)
		t.add("A context needs hundreds of MiB, and %s was free.", amount(e.FreeBytes))
	case findings.ForBuffer:
		t.head("out of memory asking for %s, at %s", amount(e.RequestedBytes), site)
		t.buffer(e)
	default:
		t.head("out of memory in %s, at %s", e.Call, site)
		t.add("%s was free before the call.", capitalized(amount(e.FreeBytes)))
	}
}

func (t *Text) stack(e *findings.OutOfMemory, noun, action string) {
	if e.LargestStack == 0 {
		t.add("A first launch loads the kernel's code and data, and may grow the stack pool. %s was free.", capitalized(amount(e.FreeBytes)))
		t.add(`"gpumem fit" on the program gives what it needs.`)
		return
	}
	t.add("Its %s-byte stack %s is reserved for all %s threads this GPU can hold, whatever the grid.", size.Count(*e.Frame), noun, size.Count(e.GPU.Threads))
	t.add("The %s needed %s more, and %s was free.", action, amount(e.NeededBytes), amount(e.FreeBytes))
	if e.ShortBytes == nil {
		t.add(`Its module's code, data, printf or malloc needed the rest; "gpumem fit" on the program says how much.`)
	}
}

func (t *Text) buffer(e *findings.OutOfMemory) {
	t.add("%s was free before %s.", capitalized(amount(cmp.Or(e.RoomBytes, e.FreeBytes))), e.Call)
	if e.ShortBytes != nil && e.Cause == findings.CauseTensors && !e.ForArray() {
		t.add("Free %s, or ask for less.", amount(e.ShortBytes))
	}
	if advice, pooled := poolAdvice[e.Place.Library]; pooled && !e.ForArray() {
		t.add("The request was for %s", advice)
	}
}

// during names the step and the phase, as a clause to follow a headline. marked is the marks' iteration, or 0.
func during(at iterations.Position, marked int64) string {
	step := cmp.Or(marked, at.Step)
	phase := map[iterations.Phase]string{iterations.Forward: "forward pass", iterations.Backward: "backward pass", iterations.Optimizer: "optimizer step"}[at.Phase]
	switch {
	case at.Phase == iterations.Loading && step == 0:
		return ", while loading"
	case at.Phase >= iterations.Evaluation && at.Iteration > 0:
		return fmt.Sprintf(", in iteration %s of %s", size.Count(at.Iteration), at.Phase)
	case at.Phase >= iterations.Evaluation:
		return ", in " + at.Phase.String()
	case step > 0 && phase != "":
		return fmt.Sprintf(", in step %s's %s", size.Count(step), phase)
	case step > 0:
		return ", in step " + size.Count(step)
	case at.Iteration > 0:
		return ", in iteration " + size.Count(at.Iteration)
	case at.Phase == iterations.Optimizer:
		return ", in an " + phase
	case phase != "":
		return ", in a " + phase
	}
	return ""
}

func (t *Text) others(e *findings.OutOfMemory) {
	const maxNamed = 3
	if e.GPU.Unseen() && e.FreeBytes != nil && e.Cause != findings.CauseSize {
		t.add("PyTorch's memory and what was free came to %s. If the GPU has much more, something else held the rest, which a snapshot doesn't show.",
			size.Format(e.Moment.TensorReservedBytes+*e.FreeBytes))
	}
	if !e.OthersMatter() {
		return
	}
	if e.GPU.Integrated {
		t.add("This GPU shares the system's memory, and the rest of the system held %s, this program's CPU side included.", size.Format(e.OthersBytes))
		return
	}
	neighbors := slices.SortedFunc(slices.Values(e.Neighbors), func(a, b ledger.Neighbor) int {
		return cmp.Compare(*cmp.Or(b.Bytes, new(int64)), *cmp.Or(a.Bytes, new(int64)))
	})
	var names []string
	for _, n := range neighbors[:min(len(neighbors), maxNamed)] {
		names = append(names, fmt.Sprintf("PID %d (%s) with %s", n.PID, cmp.Or(n.Name, "unnamed"), amount(n.Bytes)))
	}
	t.add("Others held %s: %s.", size.Format(e.OthersBytes), cmp.Or(strings.Join(names, ", "), "processes that it couldn't see, or managed memory"))
}
