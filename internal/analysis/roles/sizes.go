package roles

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// matchSizes finds what neither a stack nor a lifetime shows, among the tensors that the ledger still has.
func (c *Classifier) matchSizes() {
	p := c.process
	tensors := slices.Concat(slices.Collect(maps.Values(p.Tensors)), p.Retained, p.Lifetimes.Undecided)
	tensors = slices.DeleteFunc(tensors, func(b *ledger.Buffer) bool {
		return !b.IsTensor() || b.Allocator > event.AllocatorPyTorch || b.Device != c.account.Ordinal
	})
	slices.SortFunc(tensors, func(a, b *ledger.Buffer) int { return cmp.Compare(a.Born, b.Born) })
	tensors = slices.Compact(tensors)
	backwardWorkspaces := c.matchWorkspaces(tensors)
	lasting := slices.DeleteFunc(slices.Clone(tensors), func(b *ledger.Buffer) bool { return !c.lastsToTheEnd(b) })
	if p.Flow.Passes == 0 {
		c.matchLoadedModel(lasting)
		return
	}
	c.matchWeights(lasting)
	c.matchLoadedState(lasting)
	c.weights = c.sizesOf(tensors, Weights)
	var bucketBytes int64
	for _, b := range tensors {
		if c.origin(b.Stack).inner.has(inDDP) && c.lastsToTheEnd(b) {
			bucketBytes += b.Bytes
		}
	}
	c.bucketsAreGradients = p.Flow.Updates > 0 && p.Lifetimes.MostGradientBytes-backwardWorkspaces < bucketBytes/2
	if !c.bucketsAreGradients {
		c.matchGradients(tensors)
	}
}

// lastsToTheEnd allows for what a program frees as it exits.
func (c *Classifier) lastsToTheEnd(b *ledger.Buffer) bool {
	return b.Died == 0 || b.Died > c.process.Lifetimes.LastMade
}

// matchWorkspaces finds cuBLAS's where no native frame names them, and returns the bytes of autograd's. PyTorch makes one of a fixed size for each
// thread and stream, at its first product, and keeps it.
func (c *Classifier) matchWorkspaces(tensors []*ledger.Buffer) (backwardBytes int64) {
	type user struct {
		stream   uint64
		autograd bool
	}
	usesCuBLAS := false
	for key := range c.account.Sites {
		usesCuBLAS = usesCuBLAS || c.process.StackOf(key.Stack()).Library == callsite.CuBLAS
	}
	sizes, served := []int64{8*size.MiB + 128*size.KiB}, map[user]bool{}
	if c.account.Device.Capability >= 90 {
		sizes = append(sizes, 32*size.MiB)
	}
	for _, b := range tensors {
		if c.origin(b.Stack).inner.has(inCuBLAS) && c.lastsToTheEnd(b) {
			served[user{b.Stream, true}], backwardBytes = true, backwardBytes+b.Bytes
		}
	}
	for _, b := range tensors {
		if !usesCuBLAS || !c.lastsToTheEnd(b) || !slices.Contains(sizes, b.RequestedBytes()) {
			continue
		}
		u := user{b.Stream, c.statement(b).IsAutograd()}
		if role := c.Of(b).Role; served[u] || role == Weights || role == Optimizer || role == KVCache {
			continue
		}
		served[u], c.matched[b.Born] = true, Use{Workspace, CuBLAS}
		if u.autograd {
			backwardBytes += b.Bytes
		}
	}
	return backwardBytes
}

func (c *Classifier) sizesOf(tensors []*ledger.Buffer, role Role) map[int64]int {
	counts := map[int64]int{}
	for _, b := range tensors {
		if c.Of(b).Role == role {
			counts[b.RequestedBytes()]++
		}
	}
	return counts
}

// claim gives a use to the tensors that are wanted, for as long as there is room for their sizes.
func (c *Classifier) claim(tensors iter.Seq2[int, *ledger.Buffer], room map[int64]int, use Use, wanted func(*ledger.Buffer) bool) {
	for _, b := range tensors {
		if room[b.RequestedBytes()] > 0 && wanted(b) {
			room[b.RequestedBytes()]--
			c.matched[b.Born] = use
		}
	}
}

func (c *Classifier) isLoaded(b *ledger.Buffer) bool { return c.Of(b).Module == fromFile }

// matchLoadedModel is for a model that runs with no weights but what was loaded, as after load_state_dict(assign=True).
func (c *Classifier) matchLoadedModel(lasting []*ledger.Buffer) {
	const fewTensors = 8
	loaded := slices.DeleteFunc(slices.Clone(lasting), func(b *ledger.Buffer) bool { return !c.isLoaded(b) })
	if len(loaded) < fewTensors || len(c.moduleClasses) == 0 || len(c.sizesOf(lasting, Weights)) > 0 {
		return
	}
	for _, b := range loaded {
		c.matched[b.Born] = Use{Weights, ""}
	}
}

// matchWeights finds those that belong to no module: each is made before training, and has a gradient that no other
// weight accounts for.
func (c *Classifier) matchWeights(lasting []*ledger.Buffer) {
	room, lifetimes := maps.Clone(c.process.Lifetimes.GradientSizes), &c.process.Lifetimes
	for bytes, count := range c.sizesOf(lasting, Weights) {
		if room[bytes] > 0 {
			room[bytes] -= count
		}
	}
	c.claim(slices.Backward(lasting), room, Use{Weights, ""}, func(b *ledger.Buffer) bool { return b.Born < lifetimes.FirstBackwardSeq && c.Of(b).Role == Other })
}

// matchLoadedState is for an optimizer that made no state because it took over a checkpoint's tensors.
func (c *Classifier) matchLoadedState(lasting []*ledger.Buffer) {
	copies, made, room := 1, c.sizesOf(lasting, Optimizer), map[int64]int{}
	for _, f := range c.process.PythonFrames {
		if strings.Contains(f.File, "torch/optim/adam") {
			copies = 2
		}
	}
	for bytes, count := range c.process.Lifetimes.GradientSizes {
		if made[bytes] == 0 && c.process.Flow.Updates > 0 {
			room[bytes] = copies * count
		}
	}
	c.claim(slices.Backward(lasting), room, Use{Optimizer, ""}, c.isLoaded)
}

// matchGradients is for a backward pass whose end wasn't seen, as when it ran out of memory. Each weight has one
// gradient, of its own size, and that is the tensor that lasts longest.
func (c *Classifier) matchGradients(tensors []*ledger.Buffer) {
	wanted := map[int64]int{}
	var undecided []*ledger.Buffer
	for _, b := range tensors {
		switch use := c.Of(b); {
		case use.Role == Weights && c.lastsToTheEnd(b):
			wanted[b.RequestedBytes()]++
		case use.Role == Gradients && c.lastsToTheEnd(b):
			wanted[b.RequestedBytes()]--
		case c.statement(b).Phase == iterations.Backward && use.Role != Activations && use.Module != CuBLAS && c.process.LifetimeOf(b) == ledger.Unknown:
			undecided = append(undecided, b)
		}
	}
	slices.SortStableFunc(undecided, func(a, b *ledger.Buffer) int { return cmp.Compare(uint64(b.Died-1), uint64(a.Died-1)) })
	for _, b := range undecided {
		// FSDP's are each for many weights, but come from a stack that makes nothing else.
		site := c.site(b)
		if wanted[b.RequestedBytes()] > 0 || 2*site.Outlasted >= site.Count {
			wanted[b.RequestedBytes()]--
			c.matched[b.Born] = Use{Gradients, ""}
		}
	}
}
