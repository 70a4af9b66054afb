package ledger

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Buffer is one allocation of the driver's, or one tensor.
type Buffer struct {
	// ID is the address, or else a handle. Address is 0 for an array or an unmapped handle.
	ID, Address uint64
	Bytes       int64
	Context     uint64
	// Born and Died are event numbers. Died is 0 while it lives.
	Born, Died, Time int64
	Device           int
	Stack            uint32
	Kind             event.Kind
	// Allocator made it, if it is a tensor. Otherwise it is one of that allocator's segments, if it has one.
	Allocator event.Allocator
	// Shared is true once it has been offered to other processes, and Collected if Python's collector freed it.
	Shared, Collected bool
	// Lifetime is a tensor's, once it has died. Process.LifetimeOf has it for a live one too.
	Lifetime Lifetime
	// SlackBytes is what the allocator gave a tensor beyond its request.
	SlackBytes int32
	// Refs counts handles and mappings.
	Refs int32
	// Front and Back are the bytes of its red zones.
	Front, Back int32
	Object      *Object
	// Stream is that of a tensor or a segment, and 0 if it is the default or isn't known.
	Stream uint64
	// Pool is that of a segment, and 0 unless it is known to be private.
	Pool int64
}

func (b *Buffer) footprint() int64 { return int64(b.Front) + b.Bytes + int64(b.Back) }

// RequestedBytes is Bytes, less the allocator's rounding where that is known.
func (b *Buffer) RequestedBytes() int64 { return b.Bytes - int64(b.SlackBytes) }

// IsTensor reports whether an allocator made it, within one of its segments.
func (b *Buffer) IsTensor() bool { return b.Kind == event.Suballocated }

// IsSegment reports whether an allocator took it from the driver, to make tensors in.
func (b *Buffer) IsSegment() bool {
	return (b.Kind.Charged() || b.Kind == event.Spilled) && b.Allocator != event.AllocatorNone
}

// BufferSet holds a process's buffers and tensors, by their ids.
type BufferSet struct {
	Buffers, Tensors map[uint64]*Buffer
	Mappings         map[uint64]Mapping
	// Retained holds freed buffers that some kept moment may show.
	Retained []*Buffer
	// RecentFrees lets a free that fails be undone. Only other threads' few frees can come between.
	RecentFrees [256]*Buffer
	// Objects counts OpenCL's buffers and images.
	Objects int64

	// latestPin is the last moment whose buffers must stay known. Retained is pruned when it reaches pruneAt.
	latestPin int64
	pruneAt   int
}

// Mapping is a range of addresses that shows a virtual-memory handle.
type Mapping struct {
	Handle uint64
	Bytes  int64
}

func (p *Process) alloc(e *event.Event) {
	made := e.Alloc()
	if p.isStale(segmentKey(made.ID())) {
		return
	}
	b := &Buffer{ID: made.ID(), Bytes: made.Bytes(), Kind: made.Kind(), Allocator: made.Allocator(), Context: made.Context(), Stack: e.Stack, Time: e.Time, Refs: 1}
	a := p.account(made.Device())
	if b.Kind == event.Buffer || b.Kind == event.Image {
		p.Objects++
		b.Object, b.Kind = &Object{Number: p.Objects, Kind: b.Kind}, event.Uncommitted
	} else if b.ID&event.HandleBit == 0 && b.Kind != event.Array {
		b.Address = b.ID
	}
	if p.Guard != nil {
		b.Front, b.Back = int32(made.FrontBytes()%maxZoneBytes), int32(made.BackBytes()%maxZoneBytes)
		a.Zones.count(b)
	}
	if stale := p.Buffers[b.ID]; stale != nil {
		p.remove(p.Buffers, stale) // it went in some way that the agent didn't see
	}
	p.Progress.Launches = made.Launches()
	before := a.State.total()
	p.insert(p.Buffers, a, b)
	if p.Earlier.Listing && p.Earlier.Attached && a.Read {
		a.takeEarlier(a.State.total() - before)
	}
}

func (p *Process) insert(held map[uint64]*Buffer, a *Account, b *Buffer) {
	b.Device, b.Born = a.Ordinal, p.Seq
	site := p.site(a, b)
	p.followSite(a, site, b)
	p.noteBirth(site, b)
	held[b.ID] = b
	p.charge(a, b, 1)
	p.awaitObject(b)
	p.Progress.allocated()
	b.Allocator = cmp.Or(b.Allocator, site.Allocator)
	if a.HasArrays() && !b.IsTensor() {
		p.claimForPool(a, b)
		a.countSegment(b, 1)
	}
	if len(p.Failures) > 0 {
		p.noteRetry(b)
		p.forgetRefusals(b)
		if b.Allocator == event.AllocatorCuPy {
			p.Failures = slices.DeleteFunc(p.Failures, func(f *Failure) bool { return f.IsCuPyRetry(&p.Table) })
		}
	}
	site.allocated(b, p.Progress.clock(), p.Seq)
}

func (p *Process) remove(held map[uint64]*Buffer, b *Buffer) {
	a := p.account(uint64(b.Device))
	p.considerPeak(a)
	p.discard(held, a, b)
}

func (p *Process) discard(held map[uint64]*Buffer, a *Account, b *Buffer) {
	delete(held, b.ID)
	p.charge(a, b, -1)
	a.countSegment(b, -1)
	p.awaitObject(b)
	p.Progress.Frees++
	site := p.site(a, b)
	site.freed(b, p.Progress.Launches)
	p.Flow.Freed(site.Statement)
	p.noteDeath(site, b)
	p.retire(b)
}

func (p *Process) free(e event.FreeFields) {
	p.Progress.Launches = e.Launches()
	if p.isStale(segmentKey(e.ID())) {
		return
	}
	if e.Bytes() > 0 && p.Buffers[e.ID()] == nil {
		p.freeEarlier(e)
	}
	p.release(e.ID())
}

func (p *Process) release(id uint64) {
	b := p.Buffers[id]
	if b == nil {
		// If this free now fails, it is a second one, and the first must not be undone.
		if at := p.recentlyFreed(id); at >= 0 {
			p.RecentFrees[at] = nil
		}
		return
	}
	p.keepRefs(b)
	b.Refs--
	if b.Refs <= 0 {
		p.remove(p.Buffers, b)
		p.RecentFrees[slot(id)] = b
	}
}

// slot is a buffer's place in RecentFrees. Checkpoints depend on it.
func slot(id uint64) int { return int(id * 0x9e3779b97f4a7c15 >> 56) }

func (s *BufferSet) recentlyFreed(id uint64) int {
	if at := slot(id); s.RecentFrees[at] != nil && s.RecentFrees[at].ID == id {
		return at
	}
	return -1
}

// undoFree brings back a buffer whose free was logged and then failed.
func (p *Process) undoFree(id uint64) {
	if b := p.Buffers[id]; b != nil {
		b.Refs++
		return
	}
	at := p.recentlyFreed(id)
	if at < 0 {
		return
	}
	b := *p.RecentFrees[at]
	b.Died, b.Refs, p.RecentFrees[at] = 0, 1, nil
	a := p.account(uint64(b.Device))
	b.Born = p.Seq
	p.Buffers[id] = &b
	p.charge(a, &b, 1)
	a.countSegment(&b, 1)
	p.site(a, &b).restored(&b)
}

func (p *Process) mapHandle(e event.MapFields) {
	b := p.Buffers[e.ID()]
	if p.isStale(segmentKey(e.Address())) || b == nil || e.Bytes() == 0 {
		return
	}
	p.Mappings[e.Address()] = Mapping{b.ID, e.Bytes()}
	b.Refs++
	b.Address = e.Address()
	if b.Kind == event.Imported && b.Bytes == 0 {
		b.Bytes = e.Bytes()
		p.site(p.account(uint64(b.Device)), b).LiveBytes += b.Bytes
	}
}

// unmap takes a range, which may hold several mappings end to end.
func (p *Process) unmap(e event.UnmapFields) {
	p.Progress.Launches = e.Launches()
	p.isStale(segmentKey(e.Address()))
	for address, left := e.Address(), e.Bytes(); left > 0; {
		mapping, ok := p.Mappings[address]
		if !ok {
			return
		}
		delete(p.Mappings, address)
		p.release(mapping.Handle)
		address, left = address+uint64(mapping.Bytes), left-mapping.Bytes
	}
}
