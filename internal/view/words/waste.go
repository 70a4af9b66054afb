package words

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/sys/size"
)

func (t *Text) unusedGraph(e *findings.UnusedGraph) {
	t.head("%s went on graphs for a backward pass that never came, at %s", size.Format(e.Bytes), e.Place.Label)
	if e.Evaluation {
		t.add("Evaluation runs the model with gradients on, so autograd keeps its activations.")
	} else {
		t.add("The model runs with gradients on, so autograd keeps its activations. model.eval() doesn't change that.")
	}
}

func (t *Text) garbage(e *findings.Garbage) {
	t.head("%s of the tensors' %s peak only waited for Python's collector, from %s", size.Format(e.Bytes), size.Format(e.PeakBytes), e.Sites[0].Label)
	t.add("A reference cycle holds them. The collector runs by the count of objects, however much GPU memory they hold.")
}

func (t *Text) workspaces(e *findings.Workspaces) {
	t.head("%s is cuBLAS's workspaces for %s, from %s", size.Format(e.Bytes), size.Plural(e.Count, "stream"), e.Label)
	t.add("PyTorch keeps one for each stream that has run a matrix product.")
}

func (t *Text) excessCache(e *findings.ExcessCache) {
	t.head("PyTorch reserved %s for tensors whose peak was %s", size.Format(e.ReservedBytes), size.Format(e.PeakBytes))
	switch {
	case e.KVCache:
		t.add("The KV cache is made anew, and larger, for each token, at %s. The cached blocks are then too small to use again.", e.Growing.Label)
	case e.Growing != nil:
		t.add("The tensors from %s are larger in each iteration. The cached blocks are then too small to use again.", e.Growing.Label)
	default:
		t.add("The rest is cache, in blocks whose sizes or streams didn't suit later tensors.")
	}
	t.add("PyTorch gives its cache back when it runs short, but not for other libraries or processes.")
}

func (t *Text) idleCache(e *findings.IdleCache) {
	t.head("%s is PyTorch's cache, and has lain unused for %v", size.Format(e.Bytes), e.Idle)
	t.add("Tensors take only %s. The driver still charges the cache to this process, and no other can use it.", size.Format(e.TensorBytes))
}

func (t *Text) unneededStack(e *findings.UnneededStack) {
	t.head("one call raised the stack limit to %s bytes, which takes %s more, at %s", size.Count(e.LimitBytes), size.Format(e.Bytes), e.Place.Label)
	if e.LargestFrame != nil {
		t.add("The limit is reserved for every thread that the GPU can hold, and no kernel that ran has a frame over %s bytes.", size.Count(*e.LargestFrame))
	}
	t.add("The driver makes room for a kernel's own frame when it first runs. Only recursion or alloca needs a limit to be set.")
}

func (t *Text) idleContext(e *findings.IdleContext) {
	t.head("an idle context on GPU %d takes %s, from %s", e.Index, amount(e.Bytes), e.Place.Label)
	t.add("The process works on GPU %d, and never allocated or launched anything on GPU %d.", e.WorkIndex, e.Index)
	if e.Owner != nil {
		t.add("That GPU is rank %d's.", *e.Owner)
	}
	// The line that makes a context is often a helper that all threads share.
	frames := e.Place.Frames()
	for _, f := range frames[slices.Index(frames, e.Place.Lead)+1:] {
		if !f.Library {
			t.add("That line was called from %s.", f)
			break
		}
	}
}
