package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Buffer is a buffer or tensor, at a moment when it was live.
type Buffer struct {
	*ledger.Buffer
	Age   time.Duration
	Place *callsite.Place
	// References is 0 unless it is an OpenCL buffer or image.
	References int32
	// Use is nil unless it is a tensor.
	Use *roles.Use
}

// Charged reports whether the driver charges the process for it.
func (b Buffer) Charged() bool { return b.Kind.Charged() }

// IsTensor reports whether an allocator made it.
func (b Buffer) IsTensor() bool { return b.Buffer.IsTensor() }

// IsOutside reports whether it is charged, and no allocator's segment.
func (b Buffer) IsOutside() bool { return b.Charged() && !b.IsSegment() }

// Buffers is a list, largest first.
type Buffers []Buffer

// BuffersAt lists what was live on a device at a moment that the ledger gave.
func (p *Process) BuffersAt(a *ledger.Account, m ledger.Moment) Buffers {
	live := p.At(a, m)
	buffers, hasTensors := make(Buffers, len(live)), p.TensorPeakOf(a).TensorBytes > 0
	for i, b := range live {
		place := p.Place(b.Stack)
		if hasTensors && b.IsSegment() { // the line that first needed it may have nothing in it now
			place = p.AllocatorPlace(b.Allocator)
		}
		buffers[i] = Buffer{b, time.Duration(max(m.Time-b.Time, 0)), place, b.ReferencesAt(m), nil}
		if b.IsTensor() {
			buffers[i].Use = p.Roles(a).At(b, m.Seq)
		}
	}
	return buffers
}

// Where returns those that are wanted.
func (all Buffers) Where(wanted func(Buffer) bool) (kept Buffers) {
	for _, b := range all {
		if wanted(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

// OfKind returns those of one kind.
func (all Buffers) OfKind(kind event.Kind) Buffers {
	return all.Where(func(b Buffer) bool { return b.Kind == kind })
}

// Bytes returns their sum.
func (all Buffers) Bytes() (bytes int64) {
	for _, b := range all {
		bytes += b.Bytes
	}
	return bytes
}

func (all Buffers) bare() []*ledger.Buffer {
	buffers := make([]*ledger.Buffer, len(all))
	for i, b := range all {
		buffers[i] = b.Buffer
	}
	return buffers
}

// Use says how the tensors among them lie in the segments.
func (all Buffers) Use() allocator.Use { return allocator.UseOf(all.bare()) }

// Roles sums the tensors among them.
func (all Buffers) Roles() (sums roles.Sums) {
	for _, b := range all {
		if b.IsTensor() {
			sums.Add(*b.Use, b.Buffer)
		}
	}
	return sums
}

// LargestFree returns the longest run of bytes within the segments that no tensor uses.
func (all Buffers) LargestFree() int64 {
	buffers := all.bare()
	space := allocator.NewSpace(buffers)
	for _, b := range buffers {
		space.Count(b, 1)
	}
	return space.Free().LargestBytes
}

// SiteSum is the buffers from one call site.
type SiteSum struct {
	// Place is that of the largest.
	*callsite.Place
	Count, Bytes int64
}

// BySite sums them by call site, largest first.
func (all Buffers) BySite() []SiteSum {
	return sumBy(all, func(place *callsite.Place) callsite.Site { return place.Site })
}

// ByStack sums them by whole call stack, for each call site that has several. Each list is largest first.
func (all Buffers) ByStack() map[callsite.Site][]SiteSum {
	first, several := map[callsite.Site]*callsite.Place{}, map[callsite.Site][]SiteSum{}
	for _, b := range all {
		if place, seen := first[b.Place.Site]; !seen {
			first[b.Place.Site] = b.Place
		} else if place != b.Place {
			several[b.Place.Site] = nil
		}
	}
	wanted := all.Where(func(b Buffer) bool {
		_, found := several[b.Place.Site]
		return found
	})
	for _, sum := range sumBy(wanted, func(place *callsite.Place) *callsite.Place { return place }) {
		several[sum.Site] = append(several[sum.Site], sum)
	}
	return several
}

func sumBy[Key comparable](all Buffers, keyOf func(*callsite.Place) Key) (sums []SiteSum) {
	positions := map[Key]int{}
	for _, b := range all {
		key := keyOf(b.Place)
		at, seen := positions[key]
		if !seen {
			at, sums = len(sums), append(sums, SiteSum{Place: b.Place})
			positions[key] = at
		}
		sums[at].Count++
		sums[at].Bytes += b.Bytes
	}
	slices.SortStableFunc(sums, func(a, b SiteSum) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return sums
}
