package ledger

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
)

// Lifetime says whether a tensor lasted beyond the phase that made it. Checkpoints store the numbers.
type Lifetime uint8

// The lifetimes.
const (
	Unknown Lifetime = iota // nothing has been allocated since, or it wasn't recorded
	Brief
	Outlasted
)

// Lifetimes follows the phases, to tell what each leaves behind. A backward pass leaves its gradients.
//
// A phase is seen to have ended only at the next one's first tensor, so a tensor that dies after the latest
// allocation is undecided until another comes.
type Lifetimes struct {
	// Phase began at PhaseSeq. FirstSeq and LastMade are the events of the first tensor that was followed, and the latest.
	Phase                              iterations.Phase
	Pass, PhaseSeq, FirstSeq, LastMade int64
	// Gradients counts the backward passes' live tensors. MostGradientBytes is the most that a pass has left.
	Gradients, GradientBytes, MostGradientBytes int64
	// GradientSizes counts what the first few passes left, by size. The first began at FirstBackwardSeq.
	GradientSizes    map[int64]int
	FirstBackwardSeq int64
	// Undecided holds this phase's tensors that have died since LastMade.
	Undecided []*Buffer
	// Batch is the backward passes' tensors that have died since then with no launch between.
	Batch Batch
}

// Batch is some tensors that died together.
type Batch struct {
	Launches, Count, Bytes int64
	// Undecided counts those that are at the end of that list.
	Undecided int
}

// LifetimeOf returns a tensor's, whether it lives or not.
func (p *Process) LifetimeOf(b *Buffer) Lifetime {
	if b.Died == 0 && b.Born < p.Lifetimes.PhaseSeq && b.Born >= p.Lifetimes.FirstSeq {
		return Outlasted
	}
	return b.Lifetime
}

func (p *Process) madeInBackward(site *Site, b *Buffer) bool {
	s := p.StatementOf(site)
	return s != nil && s.Phase == iterations.Backward && b.Born >= p.Lifetimes.FirstSeq
}

func (p *Process) noteBirth(site *Site, b *Buffer) {
	if !b.IsTensor() || p.Earlier.Listing {
		return
	}
	l := &p.Lifetimes
	ended := l.Phase != p.Flow.Phase || l.Pass != p.Flow.Passes || l.FirstSeq == 0
	for _, dead := range l.Undecided {
		dead.Lifetime = Brief
	}
	if ended && l.Phase == iterations.Backward {
		p.endBackward()
	}
	clear(l.Undecided)
	l.Undecided, l.LastMade, l.Batch = l.Undecided[:0], p.Seq, Batch{}
	if ended {
		l.Phase, l.Pass, l.PhaseSeq, l.FirstSeq = p.Flow.Phase, p.Flow.Passes, p.Seq, cmp.Or(l.FirstSeq, p.Seq)
	}
	if p.madeInBackward(site, b) {
		l.Gradients, l.GradientBytes, l.FirstBackwardSeq = l.Gradients+1, l.GradientBytes+b.Bytes, cmp.Or(l.FirstBackwardSeq, p.Seq)
	}
}

// endBackward allows for a fused optimizer, which allocates nothing, so that the gradients may be gone before the
// pass is seen to end. Then zero_grad has freed them together, and few such tensors are left.
func (p *Process) endBackward() {
	l := &p.Lifetimes
	bytes := l.GradientBytes
	if l.Batch.Count > l.Gradients {
		bytes += l.Batch.Bytes
		for _, b := range l.Undecided[len(l.Undecided)-l.Batch.Undecided:] {
			b.Lifetime = Outlasted
			p.site(p.account(uint64(b.Device)), b).Outlasted++
		}
	}
	const firstPasses = 8
	if bytes > l.MostGradientBytes && l.Pass <= firstPasses {
		p.countGradients()
	}
	l.MostGradientBytes = max(l.MostGradientBytes, bytes)
}

func (p *Process) countGradients() {
	sizes := map[int64]int{}
	for _, b := range p.Tensors {
		if p.madeInBackward(p.site(p.account(uint64(b.Device)), b), b) {
			sizes[b.RequestedBytes()]++
		}
	}
	for _, b := range p.Lifetimes.Undecided {
		if b.Lifetime == Outlasted {
			sizes[b.RequestedBytes()]++
		}
	}
	p.Lifetimes.GradientSizes = sizes
}

func (p *Process) noteDeath(site *Site, b *Buffer) {
	l := &p.Lifetimes
	if !b.IsTensor() || l.FirstSeq == 0 || b.Born < l.FirstSeq {
		return
	}
	if l.Batch.Launches != p.Progress.Launches && p.madeInBackward(site, b) {
		l.Batch = Batch{Launches: p.Progress.Launches}
	}
	if p.madeInBackward(site, b) {
		l.Gradients, l.GradientBytes = l.Gradients-1, l.GradientBytes-b.Bytes
		l.Batch.Count, l.Batch.Bytes = l.Batch.Count+1, l.Batch.Bytes+b.Bytes
	}
	if b.Born < l.PhaseSeq {
		b.Lifetime = Outlasted
		site.Outlasted++
		return
	}
	l.Undecided = append(l.Undecided, b)
	l.Batch.Undecided++
}

// rejoin makes the undecided tensors of a checkpoint, which are copies, the retained ones again.
func (l *Lifetimes) rejoin(retained []*Buffer) {
	at := map[int64]int{}
	for i, b := range l.Undecided {
		at[b.Born] = i
	}
	for _, b := range retained {
		if i, found := at[b.Born]; found {
			l.Undecided[i] = b
		}
	}
}
