package allocator

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Use says how an allocator's segments and tensors lie on each other at one moment.
type Use struct {
	// Cached has the bytes of each segment that no tensor uses.
	Cached map[*ledger.Buffer]int64
	// UnbackedBytes are those of tensors that lie in no buffer of the driver's.
	UnbackedBytes int64
}

// UseOf takes all the buffers and tensors that were live on one device.
func UseOf(live []*ledger.Buffer) Use {
	use := Use{Cached: map[*ledger.Buffer]int64{}}
	var buffers []*ledger.Buffer
	for _, b := range live {
		if b.IsSegment() {
			use.Cached[b] = b.Bytes
		}
		if !b.IsTensor() && b.Address != 0 {
			buffers = append(buffers, b)
		}
	}
	slices.SortFunc(buffers, func(a, b *ledger.Buffer) int { return cmp.Compare(a.Address, b.Address) })
	unplaced := map[event.Allocator]int64{}
	for _, t := range live {
		if !t.IsTensor() {
			continue
		}
		if t.Address == 0 {
			unplaced[t.Allocator] += t.Bytes
			continue
		}
		rest := t.Bytes
		first := sort.Search(len(buffers), func(i int) bool { return end(buffers[i]) > t.Address })
		for _, b := range buffers[first:] {
			if b.Address >= end(t) {
				break
			}
			shared := max(int64(min(end(b), end(t))-max(b.Address, t.Address)), 0)
			rest -= shared
			if b.IsSegment() {
				use.Cached[b] = max(use.Cached[b]-shared, 0)
			}
		}
		use.UnbackedBytes += max(rest, 0)
	}
	for _, b := range live { // arrays whose addresses aren't known are taken to fill their pool's segments in turn
		if taken := min(unplaced[b.Allocator], use.Cached[b]); taken > 0 {
			unplaced[b.Allocator], use.Cached[b] = unplaced[b.Allocator]-taken, use.Cached[b]-taken
		}
	}
	return use
}

// Cache divides the unused bytes by what would free them.
type Cache struct {
	// ReleasableBytes are in segments with no tensor, which empty_cache() gives back.
	ReleasableBytes int64
	// SplitBytes share a segment with a tensor.
	SplitBytes int64
	// PrivateBytes are in private pools, such as CUDA graphs', and serve nothing else. The largest is one pool's.
	PrivateBytes, LargestPrivateBytes int64
}

// Bytes returns the sum.
func (c Cache) Bytes() int64 { return c.ReleasableBytes + c.SplitBytes + c.PrivateBytes }

// Cache divides it. With released, the allocator has just given back all that it could, so that an empty segment
// must be a private pool's even where pools weren't recorded.
func (u Use) Cache(released bool) (c Cache) {
	pools := map[int64]int64{}
	for b, bytes := range u.Cached {
		switch empty := bytes == b.Bytes; {
		case b.Pool != 0 || empty && released:
			pool := cmp.Or(b.Pool, -b.Born) // one that isn't known is taken to have one segment
			pools[pool] += bytes
			c.PrivateBytes, c.LargestPrivateBytes = c.PrivateBytes+bytes, max(c.LargestPrivateBytes, pools[pool])
		case empty:
			c.ReleasableBytes += bytes
		default:
			c.SplitBytes += bytes
		}
	}
	return c
}
