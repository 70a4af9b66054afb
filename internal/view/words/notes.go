package words

import (
	"fmt"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Detail says what a line of an entry's ledger is. It may be empty.
func Detail(e report.Entry, line report.Line) string {
	if line.Count > 0 {
		return size.Plural(line.Count, "buffer") + unchargedReasons[line.Kind]
	}
	switch {
	case line.Name == report.CauseBuffers && e.BufferCount == 0:
		return "none live"
	case line.Name == report.CauseBuffers && e.Tensors != nil && e.Device.Unseen():
		return fmt.Sprintf("%s in tensors and %s in PyTorch's cache", size.Format(e.Tensors.LiveBytes), size.Format(e.Tensors.CachedBytes))
	case line.Name == report.CauseBuffers && e.Tensors != nil:
		return fmt.Sprintf("%s in tensors, %s cached by %s and %s outside", size.Format(e.Tensors.LiveBytes), size.Format(e.Tensors.CachedBytes), Owner(e.Tensors), size.Format(e.Tensors.OutsideBytes))
	case line.Name == report.CauseBuffers:
		return fmt.Sprintf("%s live; the largest, %s, from %s", size.Count(e.BufferCount), size.Format(e.Largest.Bytes), e.Largest.Label)
	case line.Name == report.CauseEarlier && e.Tensors != nil:
		return "from before gpumem attached, apart from PyTorch's"
	case line.Name == report.CauseEarlier:
		return "from before gpumem attached, the context included"
	case line.Name == report.CauseGuard:
		return "gpumem's own: red zones, and the pages that they add"
	case line.Name == report.CauseUnexplained && e.Moment.Unexplained != 0:
		return "moved outside the calls that gpumem sees"
	case !e.Modelled: // the rest are NVIDIA's
		return ""
	case line.Name == report.CauseStack:
		return size.Count(e.Moment.StackLimit) + " bytes a thread"
	}
	return details[line.Name]
}

var details = map[string]string{
	report.CauseRounding: "the rest of the 2 MiB pages that buffers touch",
	report.CausePools:    "kept for cudaMallocAsync and graphs, beyond live buffers",
	report.CauseCode:     "kernels, their __device__ data, and graphs",
	report.CauseHeap:     "for malloc in kernels",
}

var unchargedReasons = map[event.Kind]string{
	event.Managed:     ", which the driver charges to no process",
	event.Pinned:      " in host memory",
	event.Spilled:     " in host memory, because the card was full",
	event.Imported:    ", charged to the process that made them",
	event.Graph:       " in graphs, whose memory is under pools",
	event.Uncommitted: " created but not yet used, which OpenCL commits at first use",
}

var poolAdvice = map[callsite.Library]string{
	callsite.JAX: "JAX's pool, which by default takes 75% of the GPU at once. XLA_PYTHON_CLIENT_PREALLOCATE=false makes it grow as " +
		"needed, and XLA_PYTHON_CLIENT_ALLOCATOR=platform shows each array here.",
	callsite.CuPy: "CuPy's memory pool, which keeps what arrays free. cupy.get_default_memory_pool().free_all_blocks() gives that " +
		"back, and cupy.cuda.set_allocator(None) shows each array here.",
	callsite.TensorFlow: "TensorFlow's pool, which by default takes nearly all of the GPU. TF_FORCE_GPU_ALLOW_GROWTH=true makes it grow as needed.",
}

// Notes says what an entry can't show: what is in frameworks' pools, and what the guard didn't watch.
func Notes(e report.Entry) []string {
	notes := []string{}
	for _, library := range []callsite.Library{callsite.JAX, callsite.CuPy, callsite.TensorFlow} {
		if bytes := e.Libraries[library]; bytes > 0 && e.Account.PoolOf(library) == event.AllocatorNone {
			notes = append(notes, fmt.Sprintf("%s is in %s", size.Format(bytes), poolAdvice[library]))
			if library != callsite.TensorFlow {
				notes[len(notes)-1] += " Its arrays weren't seen, as with --no-tensors, another allocator, an older capture or a version that isn't recognised."
			}
		}
	}
	if e.Tensors != nil {
		notes = append(notes, poolNotes(e)...)
	}
	if _, used := e.Libraries[callsite.TorchAllocator]; used && e.Tensors == nil {
		notes = append(notes, "PyTorch took memory, but its tensor hooks never fired, so tensors aren't shown apart. "+
			"That is so with --no-tensors, a static libtorch, and backend:cudaMallocAsync or no caching, where each buffer here is one tensor.")
	}
	if e.Device.Unseen() {
		notes = append(notes, `A snapshot has only PyTorch's own memory. "gpumem trace" also sees the context, other libraries and other processes.`)
	}
	notes = append(notes, remarks(e)...)
	if e.Guard != nil {
		notes = append(notes, guardNotes(e)...)
	}
	return notes
}

func remarks(e report.Entry) (notes []string) {
	r := e.Remarks
	if g := r.Results; g != nil {
		note := fmt.Sprintf("The loop keeps %s an iteration from %s, %s in all. That is small beside its working memory, and looks like its results.",
			size.Format(int64(g.BytesPerIteration)), g.Sites[0].Label, size.Format(g.KeptBytes))
		if r.LongerBatches {
			note += " Memory rises because its batches get longer."
		}
		notes = append(notes, note)
	}
	if r.UnbackedBytes > 0 {
		notes = append(notes, fmt.Sprintf("At the tensors' peak, %s of them had no pages behind them. PyTorch counted them, but their pool had given its memory back to the driver.",
			size.Format(r.UnbackedBytes)))
	}
	if e.Torch.Retries > 0 && e.SpilledPeakBytes == 0 {
		notes = append(notes, fmt.Sprintf("PyTorch's allocator was refused %s, gave back its cache, and then succeeded. That is no error, but it is slow, and the job is near its limit.",
			size.Plural(e.Torch.Retries, "time")))
	}
	if r.Trials > 0 {
		notes = append(notes, fmt.Sprintf("A workspace for cuDNN didn't fit %s, and PyTorch went on to a plan that needs less, which may be slower.", size.Plural(r.Trials, "time")))
	}
	if _, torch := e.Libraries[callsite.TorchAllocator]; e.Tensors != nil && !e.Torch.Tracked && (torch || !e.Account.HasArrays()) {
		notes = append(notes, "Tensors' streams and pools weren't recorded, so cuBLAS's workspaces look like any tensor, and private pools show only at a failure. "+
			"The capture is from an older gpumem, or the PyTorch is stripped or of a version that isn't recognised.")
	}
	return notes
}

func guardNotes(e report.Entry) []string {
	zones := size.Format(e.Guard.BackBytes) + " after each"
	if e.Guard.FrontBytes > 0 && e.Device.API != event.APIOpenCL {
		zones += " and " + size.Format(e.Guard.FrontBytes) + " before"
	}
	notes := []string{fmt.Sprintf("The guard watched %s, with %s.", size.Plural(e.Guard.Guarded, "buffer"), zones)}
	if e.Guard.Unguarded > 0 {
		notes[0] += fmt.Sprintf(" %s had no zone: arrays, images, SVM, virtual memory, graphs' memory and buffers over host memory never do.", size.Plural(e.Guard.Unguarded, "other"))
	}
	if e.Tensors != nil {
		notes = append(notes, "Under PyTorch's caching allocator, whole segments are guarded, so a write from one tensor into the next is unseen. "+
			"PYTORCH_NO_CUDA_MEMORY_CACHING=1 guards each tensor, but is slow and rules out CUDA graphs.")
	}
	if _, used := e.Libraries[callsite.CuPy]; used {
		notes = append(notes, "CuPy's pool is guarded in whole blocks, unless cupy.cuda.set_allocator(None) is called.")
	}
	if _, used := e.Libraries[callsite.JAX]; used {
		notes = append(notes, "JAX's pool is guarded in whole blocks, unless XLA_PYTHON_CLIENT_ALLOCATOR=platform is set.")
	}
	return notes
}
