package roles

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Classifier gives the roles of one account's tensors. It is valid until the process takes another event.
type Classifier struct {
	process *ledger.Process
	account *ledger.Account
	names   *callsite.Resolver

	frames  map[uint64]frame
	origins map[uint32]*origin
	uses    map[Use]*Use
	// moduleClasses are those whose forward method has run.
	moduleClasses map[string]bool
	// matched holds, by birth, the tensors that are known by their sizes.
	matched map[int64]Use
	// weights counts them by size, once they have all been matched.
	weights map[int64]int
	// bucketsAreGradients is true where DDP's gradients are views of its buckets.
	bucketsAreGradients bool
}

// NewClassifier looks at the whole of a run so far.
func NewClassifier(p *ledger.Process, a *ledger.Account, names *callsite.Resolver) *Classifier {
	c := &Classifier{
		process: p, account: a, names: names,
		frames: map[uint64]frame{}, origins: map[uint32]*origin{}, moduleClasses: map[string]bool{}, matched: map[int64]Use{},
		uses: map[Use]*Use{},
	}
	c.findModules()
	c.matchSizes()
	return c
}

// site never returns nil, and nor does statement. A capture of the first release may know neither.
func (c *Classifier) site(b *ledger.Buffer) *ledger.Site {
	if site := c.account.Sites[b.SiteKey()]; site != nil {
		return site
	}
	return &ledger.Site{}
}

var noStatement iterations.Statement

func (c *Classifier) statement(b *ledger.Buffer) *iterations.Statement {
	if s := c.process.StatementOf(c.site(b)); s != nil {
		return s
	}
	return &noStatement
}

// Of returns a tensor's use. Equal uses share one value, because there may be millions of tensors.
func (c *Classifier) Of(b *ledger.Buffer) *Use {
	return c.shared(c.classify(b))
}

// At is Of, at a moment. A KV cache that is made anew for each token peaks just as a copy that it has replaced is
// freed, and that copy is no part of it.
func (c *Classifier) At(b *ledger.Buffer, seq int64) *Use {
	use := c.Of(b)
	if survival := c.site(b).Survival; use.Role == KVCache && b.Died == seq && survival != nil && survival.Longer > 0 && !c.lastsToTheEnd(b) {
		return c.shared(Use{Temporary, "the KV cache's old copy"})
	}
	return use
}

func (c *Classifier) shared(use Use) *Use {
	if c.uses[use] == nil {
		c.uses[use] = new(use)
	}
	return c.uses[use]
}

func (c *Classifier) classify(b *ledger.Buffer) Use {
	if use, found := c.matched[b.Born]; found {
		return use
	}
	if b.Allocator > event.AllocatorPyTorch {
		return ofArray(b)
	}
	o, s := c.origin(b.Stack), c.statement(b)
	switch {
	case b.Stack == 0 && c.process.IsEarlier(b):
		return Use{Other, "made before the recording began"}
	case o.inner.has(warmsCache):
		return Use{Temporary, ""}
	case o.inner.has(inCuBLAS):
		return Use{Workspace, CuBLAS}
	case o.inner.has(copiesWeights) && o.all.has(averages):
		return Use{Other, "an average of the weights"}
	case o.inner.has(copiesWeights):
		return Use{Weights, copyBy(o.builder)}
	case o.inner.has(inDDP) && c.bucketsAreGradients:
		return Use{Gradients, Buckets}
	case o.inner.has(inDDP):
		return Use{Workspace, Buckets}
	case s.Phase == iterations.Optimizer || s.IsAutograd() && o.all.has(inOptimizer):
		return c.ofOptimizer(b, o)
	case c.isKVCache(b, o, s):
		return Use{KVCache, ""}
	case o.inner.has(loadsWeights):
		return Use{Weights, o.module}
	case s.Phase == iterations.Backward:
		return c.ofBackward(b, o)
	case s.Phase == iterations.Forward || o.all.has(inForward):
		return c.ofForward(b, o, s)
	case o.all.has(inFSDP):
		return Use{Weights, ""}
	}
	return c.ofProgram(b, o, s)
}

// ofArray is for JAX's and CuPy's, whose stacks don't say what they are for.
func ofArray(b *ledger.Buffer) Use {
	switch {
	case b.Address == 0 && uint8(b.ID) == event.HandleTemporaries:
		return Use{Temporary, "a compiled function's"}
	case b.Address == 0 && uint8(b.ID) == event.HandleOverhead:
		return Use{Temporary, "JAX's overhead"}
	}
	return Use{Other, b.Allocator.String() + "'s arrays"}
}

func copyBy(class string) string {
	if class == "" {
		return "a copy"
	}
	return class + "'s copy"
}

// ofOptimizer goes by names where no later phase shows what lasted.
func (c *Classifier) ofOptimizer(b *ledger.Buffer, o *origin) Use {
	lifetime := c.process.LifetimeOf(b)
	mayBeState := !o.inner.has(updatesWeights) && (b.Died == 0 || c.process.Flow.Updates <= 1)
	if lifetime == ledger.Outlasted || lifetime == ledger.Unknown && (o.all.has(makesState) || mayBeState) {
		return Use{Optimizer, o.optimizer}
	}
	return Use{Temporary, o.optimizer}
}

// isKVCache recognises one outside training: by its name, or by being made anew, and larger, for each token and layer.
func (c *Classifier) isKVCache(b *ledger.Buffer, o *origin, s *iterations.Statement) bool {
	if s.Consumed || s.Phase == iterations.Backward || s.Graph && s.Within != iterations.Generation {
		return false
	}
	survival := c.site(b).Survival
	regrown := s.Phase == iterations.Forward && survival != nil && survival.Now.Regrown() && survival.Now.Last.Count > 1
	return o.inner.has(inCache) || regrown
}

func (c *Classifier) ofBackward(b *ledger.Buffer, o *origin) Use {
	recomputed := o.all.has(inForward) && o.module != ""
	switch {
	case recomputed && !o.inner.has(inFSDP):
		return Use{Activations, partOf(o)}
	case !recomputed && (c.process.LifetimeOf(b) == ledger.Outlasted || c.process.IsEarlier(b)):
		if len(c.weights) > 0 && c.weights[b.RequestedBytes()] == 0 && !o.all.has(inFSDP) { // as with create_graph
			return Use{Other, "left by a backward pass"}
		}
		return Use{Gradients, ""}
	case o.inner.has(inFSDP):
		return Use{Workspace, FSDPBuffers}
	}
	return Use{Temporary, BackwardPass}
}

// ofForward takes all that a model makes for activations, unless it trains and the backward pass had no need of them.
func (c *Classifier) ofForward(b *ledger.Buffer, o *origin, s *iterations.Statement) Use {
	switch {
	case o.inner.has(inFSDP):
		return Use{Workspace, FSDPBuffers}
	case s.Consumed && c.process.LifetimeOf(b) == ledger.Brief:
		return Use{Temporary, partOf(o)}
	}
	return Use{Activations, partOf(o)}
}

func partOf(o *origin) string {
	switch {
	case o.inner.has(inLoss | namedLoss):
		return TheLoss
	case o.inner.has(inUpcast):
		return Outputs
	}
	return o.module
}

// ofProgram is for what the program makes outside any module: its batches and losses, and whatever else it keeps.
func (c *Classifier) ofProgram(b *ledger.Buffer, o *origin, s *iterations.Statement) Use {
	const iterationsAlive = 3
	site, head := c.site(b), c.process.Flow.HeadOf(s)
	if o.all.has(loadsFile) && head == nil {
		return Use{Other, fromFile}
	}
	modelLoop := head != nil && (head.Body.Has(iterations.Forward) || head.Body.Has(iterations.Backward))
	kept := site.Survival != nil && (site.Survival.Now.Highs > iterationsAlive && site.Survival.Now.Accumulates() || site.Survival.Now.Regrown())
	part := OutsideModules
	if o.inner.has(namedLoss) {
		part = TheLoss
	}
	switch {
	case o.inner.has(inLoss):
		return Use{Activations, TheLoss}
	case s.Graph:
		return Use{Activations, part}
	case s.Within == iterations.Other && (!modelLoop || kept):
		return Use{Other, ""}
	case c.process.LifetimeOf(b) == ledger.Brief:
		return Use{Temporary, part}
	}
	return Use{Activations, part}
}
