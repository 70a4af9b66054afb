package ledger

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// JAX's and CuPy's buffers are their pools' segments only once an array has shown that the pool is in use, and seen.
// Their events have no reserved bytes, so those are the segments' sum.

var poolsOf = map[callsite.Library]event.Allocator{callsite.JAX: event.AllocatorJAX, callsite.CuPy: event.AllocatorCuPy}

// TotalsOf returns an allocator's, which are zero if it hasn't been seen.
func (a *Account) TotalsOf(allocator event.Allocator) AllocatorTotals {
	if int(allocator) >= len(a.Allocators) {
		return AllocatorTotals{}
	}
	return a.Allocators[allocator]
}

// HasArrays reports whether any allocator but PyTorch's has been seen.
func (a *Account) HasArrays() bool { return len(a.Allocators) > int(event.AllocatorPyTorch)+1 }

// PoolOf returns the allocator that a library's buffers belong to, apart from PyTorch's.
func (a *Account) PoolOf(library callsite.Library) event.Allocator {
	if a.HasArrays() && a.TotalsOf(poolsOf[library]).Seen {
		return poolsOf[library]
	}
	return event.AllocatorNone
}

func (p *Process) beginPool(a *Account, allocator event.Allocator) {
	totals := a.TotalsOf(allocator)
	if totals.Seen {
		return
	}
	totals.Seen = true
	a.setTotals(allocator, totals)
	for _, b := range p.Buffers {
		if b.Device == a.Ordinal && (b.Allocator == event.AllocatorNone || b.Allocator == allocator) {
			p.claimForPool(a, b)
			a.countSegment(b, 1)
		}
	}
}

func (p *Process) claimForPool(a *Account, b *Buffer) {
	if pool := a.PoolOf(p.StackOf(b.Stack).Library); pool != event.AllocatorNone && b.Kind.Charged() {
		b.Allocator, p.site(a, b).Allocator = pool, pool
	}
}

func (a *Account) countSegment(b *Buffer, sign int64) {
	if b.Allocator > event.AllocatorPyTorch && b.IsSegment() {
		totals := a.TotalsOf(b.Allocator)
		totals.ReservedBytes += sign * b.Bytes
		a.setTotals(b.Allocator, totals)
	}
}

func (p *Process) arrayTotals(a *Account, t event.TensorFields) {
	p.beginPool(a, t.Allocator())
	totals := a.TotalsOf(t.Allocator())
	totals.AllocatedBytes = t.AllocatedBytes()
	a.setTotals(t.Allocator(), totals)
}

func (p *Process) poolLimit(e event.PoolLimitFields) {
	a := p.account(e.Device())
	totals := a.TotalsOf(e.Allocator())
	totals.LimitBytes = e.Bytes()
	a.setTotals(e.Allocator(), totals)
	p.beginPool(a, e.Allocator())
}
