package replay

import (
	"slices"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Pool is what one framework's allocator held at a moment.
type Pool struct {
	Allocator                event.Allocator
	LiveBytes, ReservedBytes int64
}

// CachedBytes is the part that was unused.
func (p Pool) CachedBytes() int64 { return max(p.ReservedBytes-p.LiveBytes, 0) }

// Pools sums the tensors and segments among them, in order of allocator.
func (all Buffers) Pools() (pools []Pool) {
	for allocator := event.AllocatorPyTorch; allocator <= event.AllocatorCuPy; allocator++ {
		pools = append(pools, Pool{Allocator: allocator})
	}
	for _, b := range all {
		switch at := int(b.Allocator) - int(event.AllocatorPyTorch); {
		case at < 0 || at >= len(pools):
		case b.IsTensor():
			pools[at].LiveBytes += b.Bytes
		case b.IsSegment():
			pools[at].ReservedBytes += b.Bytes
		}
	}
	return slices.DeleteFunc(pools, func(p Pool) bool { return p.LiveBytes+p.ReservedBytes == 0 })
}

// WithoutArrays leaves out JAX's and CuPy's pools.
func (all Buffers) WithoutArrays() Buffers {
	return all.Where(func(b Buffer) bool { return b.Allocator <= event.AllocatorPyTorch })
}
