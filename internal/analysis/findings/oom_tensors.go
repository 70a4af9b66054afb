package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// TensorUse divides the tensors that were live at a failure.
type TensorUse struct {
	// Growth is what most of those that had built up belong to, or nil. Roles divides the rest.
	Growth       *SteadyGrowth
	GrowingBytes int64
	Roles        roles.Sums
	// ForwardBytes is what calls of a model made, beside a KV cache, and UpdateBytes the optimizer's temporaries.
	ForwardBytes, UpdateBytes int64
	// OldGradientBytes is from before this pass.
	OldGradientBytes int64
	// Varies is true if the batches' shapes do.
	Varies bool
	// Model is the statement that made most of ForwardBytes, or nil.
	Model *iterations.Statement
}

// KVCacheBytes returns that role's.
func (use *TensorUse) KVCacheBytes() int64 { return use.Roles.Bytes[roles.KVCache] }

func (s *Scope) tensorUse(e *OutOfMemory) (use TensorUse) {
	growthOf, growing, made := map[ledger.SiteKey]*SteadyGrowth{}, map[*SteadyGrowth]int64{}, map[*iterations.Statement]int64{}
	for _, g := range s.growths {
		for _, t := range g.trends {
			growthOf[t.key] = g
		}
	}
	for _, b := range e.Held.Where(replay.Buffer.IsTensor) {
		if g := growthOf[b.SiteKey()]; g != nil {
			growing[g] += b.Bytes
			if growing[g] > use.GrowingBytes {
				use.Growth, use.GrowingBytes = g, growing[g]
			}
			continue
		}
		use.Roles.Add(*b.Use, b.Buffer)
		site := s.siteOf(b)
		switch statement, role := s.StatementOf(site), b.Use.Role; {
		case statement == nil:
		case statement.Phase == iterations.Forward && (role == roles.Activations || role == roles.Temporary):
			use.ForwardBytes += b.Bytes
			made[statement] += b.Bytes
			if made[statement] > made[use.Model] {
				use.Model = statement
			}
			use.Varies = use.Varies || site.Survival != nil && site.Survival.Longer+site.Survival.Shorter > 0
		case role == roles.Gradients && (e.Position.Phase != iterations.Backward || s.Flow.PassesPerStep > 1):
			use.OldGradientBytes += b.Bytes
		case role == roles.Temporary && statement.Phase == iterations.Optimizer:
			use.UpdateBytes += b.Bytes
		}
	}
	return use
}
