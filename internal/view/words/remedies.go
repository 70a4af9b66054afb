package words

import (
	"fmt"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// changes may name the remedy's {place}, and its amount as a {share}, a {count} or a {size}.
var changes = map[findings.Change]string{
	findings.SmallerBatch:           "Cut the batch to {share}",
	findings.FewerSequences:         "Cut the sequences that run at once, or their length, to {share}",
	findings.Checkpointing:          "Turn on gradient checkpointing",
	findings.ChunkedLoss:            "Compute the logits and their loss in checkpointed chunks, or with a fused linear cross-entropy",
	findings.Autocast:               `Run the forward pass under torch.autocast("cuda", torch.bfloat16)`,
	findings.HalfWeights:            "Load the model in torch.bfloat16, in place of float32",
	findings.NoGrad:                 "Run {place} under torch.no_grad()",
	findings.NoGradOrDetach:         "Run {place} under torch.no_grad() if no backward pass is to come, or else detach() what one iteration hands to the next",
	findings.FusedOptimizer:         "Give the optimizer fused=True, so that it makes no temporary copy of its state",
	findings.LeanerOptimizer:        "Use Adafactor, which keeps almost no state (8-bit Adam saves half as much or more)",
	findings.SmallerWeights:         "Quantize the weights, or spread them over more devices",
	findings.FreeTensors:            "Free or shrink the tensors from {place}",
	findings.FreeBuffers:            "Free the buffers from {place} when they are done with",
	findings.FreeAnything:           "Free {size} first",
	findings.StopKeeping:            "Stop keeping the tensors from {place}, or keep .item() or .detach().cpu() in their place",
	findings.GatherOnHost:           "Move each batch's results from {place} to the CPU before gathering them",
	findings.TrainerGathersOnHost:   "Set eval_accumulation_steps=1, so that the Trainer gathers its predictions on the CPU",
	findings.BreakCycle:             "Break the reference cycle that holds the tensors from {place}, or call gc.collect() in the loop",
	findings.ReuseStreams:           "Reuse a few streams for {place}, and make no new ones",
	findings.CapPlanCache:           "Cap cuFFT's plan cache, as with torch.backends.cuda.cufft_plan_cache.max_size = 16, or pad to a few sizes",
	findings.CollectShared:          "Share one tensor and copy into it, or have a receiver open and drop each one from {place}",
	findings.ExpandableSegments:     "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
	findings.DefaultSettings:        "Unset PYTORCH_CUDA_ALLOC_CONF",
	findings.AllocateLongLivedFirst: "Make small long-lived tensors before the large ones",
	findings.StaticCache:            `Make the KV cache once, at its full length, as with cache_implementation="static"`,
	findings.EmptyCache:             "Call torch.cuda.empty_cache() before {place}",
	findings.SharePool:              "Give the CUDA graphs one pool: torch.cuda.graph(g, pool=shared), with shared = torch.cuda.graph_pool_handle()",
	findings.SmallerGraphs:          "Halve the largest batch that the private pool serves",
	findings.LowerStackLimit:        "Lower the stack limit that {place} sets to {count} bytes",
	findings.ShrinkFrame:            "Shrink the frame to {count} bytes, in the kernel that {place} launches",
	findings.WaitForOthers:          `Wait for the other processes, or start each job with "gpumem run", which waits for room`,
	findings.ChooseDeviceFirst:      "Select the process's own GPU before {place} uses CUDA, or hide the others with CUDA_VISIBLE_DEVICES",
	findings.RaiseLease:             `Raise "gpumem run --mem", since the job needs more than {size}`,
	findings.RaiseFraction:          "Raise the fraction given to torch.cuda.set_per_process_memory_fraction",
	findings.LiftLimit:              `Lift the limit that the job ran under, such as "gpumem run --enforce" or a pool's`,
	findings.SmallerRequest:         "Check the size that {place} asks for, or split the work",
	findings.StopKeepingArrays:      "Stop keeping the arrays from {place}, or keep a number, a copy of the part that you need, or a copy on the host. A view keeps its whole array",
	findings.GrowJAXPool:            "Set XLA_PYTHON_CLIENT_PREALLOCATE=false, so that JAX takes only what it needs",
	findings.RaiseJAXFraction:       "Raise XLA_PYTHON_CLIENT_MEM_FRACTION, to 0.95 at most",
	findings.EmptyCuPyPool:          "Call cupy.get_default_memory_pool().free_all_blocks() before {place}",
}

// Change says what to do, with no full stop.
func Change(r findings.Remedy) string {
	place := "the program"
	if r.Place != nil {
		place = r.Place.Label
	} else if r.Change == findings.EmptyCache {
		return "Call torch.cuda.empty_cache() once the large tensors have gone"
	}
	share := map[int64]string{2: "half", 4: "a quarter", 8: "an eighth", 16: "a sixteenth"}[r.Amount]
	return strings.NewReplacer("{place}", place, "{share}", share, "{count}", size.Count(r.Amount), "{size}", size.Format(r.Amount)).Replace(changes[r.Change])
}

func remedy(r findings.Remedy) string {
	if r.SavesBytes == nil && r.Change == findings.SmallerBatch {
		return Change(r) + `. "gpumem fit --vary" finds the largest.`
	}
	if r.SavesBytes == nil || r.Change == findings.SmallerRequest || r.Change == findings.FreeAnything {
		return Change(r) + "."
	}
	effect := "saves"
	switch r.Change {
	case findings.RaiseLease, findings.RaiseFraction, findings.LiftLimit, findings.RaiseJAXFraction:
		effect = "gives up to"
	}
	if r.Basis == findings.Estimated {
		effect += " about"
	}
	verdict := ""
	if r.Enough != nil {
		verdict = map[bool]string{true: ", which is enough", false: ", which isn't enough"}[*r.Enough]
	}
	text := fmt.Sprintf("%s. That %s %s (%s)%s.", Change(r), effect, amount(r.SavesBytes), r.Basis, verdict)
	if r.Change == findings.SmallerBatch {
		text += ` "gpumem fit --vary" finds the largest.`
	}
	return text
}
