package findings

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/event"
)

const foreachFrames = ":_multi_tensor_"

// againstTensors goes by what the live tensors were for.
func (s *Scope) againstTensors(e *OutOfMemory) (all []Remedy) {
	use, total, request := e.Tensors, e.Moment.TensorBytes, *cmp.Or(e.RequestedBytes, new(int64))
	large := func(bytes int64) bool { return bytes > 0 && bytes >= total/5 }
	if large(use.GrowingBytes) {
		all = append(all, s.remedyForGrowth(use.Growth, use.GrowingBytes))
	}
	if garbage := s.garbageAmong(e.Held); len(garbage) > 0 && large(garbage.Bytes()) {
		all = append(all, estimated(BreakCycle, garbage.BySite()[0].Place, garbage.Bytes()))
	}
	if 2*use.Roles.Bytes[roles.Other] > total && len(all) == 0 {
		all = s.freeLargest(e.Held.OfKind(event.Suballocated), FreeTensors)
	}
	fusible := slices.ContainsFunc([]string{"adam", "adamw", "sgd", "adagrad"}, func(name string) bool { return s.passesThrough(e.Stack, "/"+name+".py"+foreachFrames) })
	if fusible {
		all = append(all, estimated(FusedOptimizer, nil, use.UpdateBytes+request))
	}
	all = append(all, s.againstActivations(e)...)
	worthwhile := func(change Change, bytes int64) {
		if bytes > 0 && bytes >= total/10 {
			all = append(all, estimated(change, nil, bytes))
		}
	}
	worthwhile(LeanerOptimizer, s.leanerOptimizerSaves(e))
	weights, half := use.Roles.Bytes[roles.Weights], s.Torch.Half
	switch trains := s.Flow.Passes > 0 || use.Model != nil && use.Model.Graph; {
	case half == nil || *half:
	case trains: // the loss stays in float32, and the weights are copied
		worthwhile(Autocast, (use.ForwardBytes-use.Roles.Of(roles.Use{Role: roles.Activations, Module: roles.TheLoss})-weights)/2)
	case weights > 0:
		worthwhile(HalfWeights, (weights+use.ForwardBytes+use.KVCacheBytes())/2)
	}
	if 2*weights > total {
		all = append(all, estimated(SmallerWeights, nil, weights/2))
	}
	if len(all) == 0 {
		return s.freeLargest(e.Held.OfKind(event.Suballocated), FreeTensors)
	}
	return all
}

// leanerOptimizerSaves is for Adafactor in place of Adam, whose state is two tensors for each gradient.
func (s *Scope) leanerOptimizerSaves(e *OutOfMemory) int64 {
	state := e.Tensors.Roles.Bytes[roles.Optimizer]
	if !s.ran("torch/optim/adam") {
		return 0
	}
	if e.Position.Phase == iterations.Optimizer { // it may not all have been made yet
		return max(state, 2*e.Tensors.Roles.Bytes[roles.Gradients])
	}
	return state
}

func (s *Scope) againstActivations(e *OutOfMemory) (all []Remedy) {
	use, phase := e.Tensors, e.Position.Phase
	batch := use.ForwardBytes + use.KVCacheBytes() + *cmp.Or(e.RequestedBytes, new(int64))
	batch += use.Roles.Of(roles.Use{Role: roles.Temporary, Module: roles.BackwardPass})
	if e.PassShortBytes != nil {
		batch += *e.PassShortBytes - *e.ShortBytes
	}
	if use.ForwardBytes+use.KVCacheBytes() == 0 || batch < e.Moment.TensorBytes/10 || phase == iterations.Optimizer {
		return nil
	}
	divisor := int64(2)
	for divisor < 16 && batch-batch/divisor < e.short() {
		divisor *= 2
	}
	smaller := estimated(SmallerBatch, nil, batch-batch/divisor).with(divisor)
	if 4*use.KVCacheBytes() > batch {
		smaller.Change = FewerSequences
	}
	model := use.Model
	if model == nil || model.GradKnown && !model.Graph {
		return []Remedy{smaller}
	}
	// It leaves about what one layer needs, and the output.
	const keptShare = 4
	trains := model.Consumed || phase == iterations.Backward
	noGrad := estimated(NoGradOrDetach, s.Place(model.Stack), use.ForwardBytes-use.ForwardBytes/keptShare)
	switch {
	case model.Graph && !trains && s.Flow.IsEvaluation(model):
		noGrad.Change = NoGrad
		return []Remedy{noGrad, smaller}
	case model.Graph && !trains && s.Flow.Passes > 1: // training has got by without it
		return []Remedy{noGrad, smaller}
	}
	all = append(all, smaller)
	if trains || model.Graph {
		all = append(all, s.againstTraining(e)...)
	}
	if model.Graph && !trains {
		all = append(all, noGrad)
	}
	return all
}

// againstTraining looks at an earlier pass too, which may have got further than the one that failed.
func (s *Scope) againstTraining(e *OutOfMemory) (all []Remedy) {
	need := max(s.tensorPeak(), e.Position.NeedBytes, e.Moment.TensorBytes+*cmp.Or(e.RequestedBytes, new(int64)))
	// The peak can fall no lower than the optimizer's step takes.
	use, gradients := e.Tensors.Roles.Bytes, s.Lifetimes.MostGradientBytes
	update := use[roles.Weights] + use[roles.Optimizer] + use[roles.Workspace] + use[roles.Other] + gradients
	if s.ranFunction("_multi_tensor_adam") {
		update += gradients
	}
	worthwhile := func(change Change, bytes int64) {
		if bytes = min(bytes, need-update); bytes > 0 && bytes >= need/10 {
			all = append(all, estimated(change, nil, bytes))
		}
	}
	if !s.ran("torch/utils/checkpoint.py") {
		worthwhile(Checkpointing, max(checkpointingSaves(e.Held), checkpointingSaves(s.atTensorPeak())))
	}
	// The log-probabilities, their gradient and the logits' gradient are live at once, and are all of a size.
	const lossCopies = 3
	worthwhile(ChunkedLoss, lossCopies*max(s.logProbabilities(e.Held), s.logProbabilities(s.atTensorPeak())))
	return all
}

func (s *Scope) logProbabilities(held replay.Buffers) (largest int64) {
	for _, b := range held {
		if b.IsTensor() && b.Use.Module == roles.TheLoss && b.Bytes > largest && (s.passesThrough(b.Stack, "cross_entropy") || s.passesThrough(b.Stack, "ForCausalLMLoss")) {
			largest = b.Bytes
		}
	}
	return largest
}

// checkpointingSaves takes a stack with several live activations for one of a model's repeated layers.
// What stays is each layer's input, or one layer's activations as they are made again.
func checkpointingSaves(held replay.Buffers) int64 {
	inModel := held.Where(func(b replay.Buffer) bool {
		return b.IsTensor() && b.Use.Role == roles.Activations && !slices.Contains([]string{roles.TheLoss, roles.Outputs, roles.OutsideModules}, b.Use.Module)
	})
	counts := map[ledger.SiteKey]int64{}
	for _, b := range inModel {
		counts[b.SiteKey()]++
	}
	inLayers := inModel.Where(func(b replay.Buffer) bool { return counts[b.SiteKey()] > 1 })
	if len(inLayers) == 0 || inLayers.Bytes() < inModel.Bytes()/4 {
		return inModel.Bytes() / 2
	}
	// Small ones, such as a norm's statistics, would hide the size of an input, which is the commonest.
	const smallShare = 32
	layers, sizes := counts[inLayers[0].SiteKey()], map[int64]int64{}
	var input int64
	for _, b := range inLayers {
		if size := b.RequestedBytes(); size >= inLayers[0].Bytes/smallShare {
			sizes[size]++
			if sizes[size] > sizes[input] {
				input = size
			}
		}
	}
	total := inLayers.Bytes()
	inSegments := int64(2 * float64(total) / math.Sqrt(float64(layers))) // where inputs are most of it
	return total - min(layers*input, inSegments, total)
}
