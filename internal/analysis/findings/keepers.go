package findings

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Keeper is what holds on to memory that grows.
type Keeper int

// The keepers.
const (
	KeptByProgram Keeper = iota // tensors
	NotFreed                    // buffers
	KeptByGraph                 // autograd's
	KeptByCuBLAS                // a workspace for each stream
	KeptByCuFFT                 // plans
	KeptForOthers               // tensors that were offered through IPC
)

func (s *Scope) keeperOf(e *SteadyGrowth) Keeper {
	lead := e.trends[0]
	if !lead.isTensors() {
		if s.Place(lead.key.Stack()).Library == callsite.CuFFT {
			return KeptByCuFFT
		}
		return NotFreed
	}
	live := s.atTensorPeak().Where(func(b replay.Buffer) bool { return b.SiteKey() == lead.key })
	shared := s.atTensorPeak().Where(func(b replay.Buffer) bool { return b.Shared })
	switch {
	case 2*workspaces(live).Bytes() > lead.keptBytes:
		return KeptByCuBLAS
	case 2*s.Torch.Shares >= int64(len(live)) && len(live) > 0 && 2*within(live, shared).Bytes() > live.Bytes():
		return KeptForOthers
	case s.holdsGraphs(e):
		return KeptByGraph
	}
	return KeptByProgram
}

// within returns the tensors that start in one of some segments.
func within(tensors, segments replay.Buffers) replay.Buffers {
	return tensors.Where(func(t replay.Buffer) bool {
		return slices.ContainsFunc(segments, func(b replay.Buffer) bool { return t.Address-b.Address < uint64(b.Bytes) })
	})
}

// holdsGraphs reports whether the activations of a model survive because no backward pass frees them.
// Where autograd's state wasn't recorded, the sign is that the tensors of several operations survive.
func (s *Scope) holdsGraphs(e *SteadyGrowth) bool {
	const manySites = 3
	bytes, sure := int64(0), len(e.trends) >= manySites
	for _, t := range e.trends {
		if statement := t.statement; statement != nil && statement.Phase == iterations.Forward && !statement.Consumed && (statement.Graph || !statement.GradKnown) {
			bytes, sure = bytes+t.keptBytes, sure || statement.Graph
		}
	}
	return sure && 2*bytes > e.KeptBytes
}

// workspaces returns the tensors that are cuBLAS's.
func workspaces(tensors replay.Buffers) replay.Buffers {
	return tensors.Where(func(b replay.Buffer) bool { return b.IsTensor() && b.Use.Module == roles.CuBLAS })
}

func (s *Scope) remedyForGrowth(e *SteadyGrowth, keptBytes int64) Remedy {
	change := map[Keeper]Change{
		KeptByProgram: StopKeeping, NotFreed: FreeBuffers, KeptByGraph: NoGrad, KeptByCuBLAS: ReuseStreams, KeptByCuFFT: CapPlanCache, KeptForOthers: CollectShared,
	}[e.Keeper]
	switch evaluation := e.Unit == PerEvaluationBatch; {
	case change == StopKeeping && s.Account.Sites[e.trends[0].key].Allocator > event.AllocatorPyTorch:
		change = StopKeepingArrays
	case change == NoGrad && !evaluation && (s.died() || s.Run.Live):
		change = NoGradOrDetach
	case change == StopKeeping && evaluation && s.passesThrough(e.trends[0].key.Stack(), "transformers/trainer_pt_utils.py"):
		change = TrainerGathersOnHost
	case change == StopKeeping && evaluation:
		change = GatherOnHost
	}
	return measured(change, e.Sites[0].Place, keptBytes)
}
