package words

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/sys/cxxname"
	"github.com/gpumem/gpumem/internal/sys/size"
)

var units = map[findings.Unit]string{
	findings.PerIteration: "an iteration", findings.PerStep: "an iteration", findings.PerEvaluationBatch: "a batch of evaluation", findings.PerRequest: "a request",
}

var keepers = map[findings.Keeper]string{
	findings.KeptByProgram: "Something keeps these tensors, such as a list, a hook or a running sum.",
	findings.NotFreed:      "Each iteration makes these buffers, and doesn't free them.",
	findings.KeptByGraph:   "They are activations, which autograd keeps for a backward pass that hasn't come. A result that is kept holds its whole graph.",
	findings.KeptByCuBLAS:  "They are cuBLAS's workspaces. PyTorch keeps one for each stream, and each iteration uses a new stream.",
	findings.KeptByCuFFT:   "They are cuFFT's plans. Each new size makes one, and the plan cache keeps it.",
	findings.KeptForOthers: "They were exported through CUDA IPC. PyTorch keeps such a tensor until a receiver has released it, even when Python holds nothing.",
}

func (t *Text) steadyGrowth(e *findings.SteadyGrowth, holderKnown bool) {
	const maxSites = 3
	t.head("grows %s %s, from %s", size.Format(int64(math.Round(e.BytesPerIteration))), units[e.Unit], e.Sites[0].Label)
	if e.IterationsLeft != nil {
		what := map[findings.Limit]string{findings.Card: "the card", findings.Lease: "the lease", findings.JAXPool: "JAX's pool"}[e.Limit]
		t.Headline += fmt.Sprintf("; %s is full in about %s more", what, size.Count(twoFigures(*e.IterationsLeft)))
	}
	t.add("That came to %s.", size.Format(e.KeptBytes))
	for _, s := range e.Sites[1:min(len(e.Sites), maxSites)] {
		if 100*s.BytesPerIteration >= e.BytesPerIteration {
			t.add("Of each iteration's, %s is from %s.", size.Format(int64(s.BytesPerIteration)), s.Label)
		}
	}
	if !holderKnown || e.Keeper != findings.KeptByProgram {
		t.add("%s", keepers[e.Keeper])
	}
}

func twoFigures(n float64) int64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(max(n, 1)))-1, 0))
	return int64(math.Round(n/unit) * unit)
}

func (t *Text) stackStep(e *findings.StackStep) {
	when := "after the first iteration"
	if e.Iteration > 0 {
		when = "in iteration " + size.Count(e.Iteration)
	} else if e.Round >= 2 {
		when = "in about iteration " + size.Count(e.Round)
	}
	t.head("rose %s once, %s, when kernel %s first ran and grew the stack pool", size.Format(e.Bytes), when, cmp.Or(cxxname.Short(e.Kernel), "(unnamed)"))
	t.add("Its %s-byte frame, launched from %s, is reserved for every thread that the GPU can hold.", size.Count(e.Frame), e.Place.Label)
	t.add("This is no leak. Shrink the frame, or allow for it from the start.")
}

func (t *Text) bufferStep(e *findings.BufferStep) {
	when := "well into the run"
	if e.Iteration > 0 {
		when = "in iteration " + size.Count(e.Iteration)
	}
	t.head("rose %s once, %s, from %s", size.Format(e.Bytes), when, e.Place.Label)
	t.add("It stayed to the end, and didn't grow again.")
}

func (t *Text) neverFreed(e *findings.NeverFreed) {
	const maxSites = 5
	t.head("%s in %s never freed", size.Format(e.Bytes), size.Plural(e.Count, "buffer"))
	for _, s := range e.Sites[:min(len(e.Sites), maxSites)] {
		t.add("%s in %s from %s.", size.Format(s.Bytes), size.Plural(s.Count, "buffer"), s.Label)
		if b, found := e.Retained[s.Site]; found {
			t.add("Of those, %s %d has %s left. It was retained %s, last at %s; a sub-buffer counts as one.",
				b.Object.Kind, b.Number(), size.Plural(int64(b.Refs), "reference"), size.Plural(b.Object.Retains, "time"), b.At.Label)
		}
	}
	if rest := len(e.Sites) - maxSites; rest > 0 {
		t.add(`And %s; "gpumem buffers --at exit" lists them all.`, size.Plural(rest, "more place"))
	}
}
