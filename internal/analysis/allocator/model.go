package allocator

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/sys/size"
)

// PyTorch's sizes. A small request is at most smallBytes, and from ownSegmentBytes one gets a segment of its own.
const (
	leastBlock        = 512
	smallBytes        = size.MiB
	smallSegment      = 2 * size.MiB
	ownSegmentBytes   = 10 * size.MiB
	defaultLargeBytes = 20 * size.MiB
)

// driver is what gives a model its segments.
type driver interface {
	// grant reports whether the allocator may have this much more.
	grant(bytes int64) bool
	// place returns the address of a new segment.
	place(bytes int64) int64
}

// model follows PyTorch's caching allocator on one device. docs/fit-runs.md describes its rules.
type model struct {
	Settings
	driver driver
	// allowedBytes is the memory fraction's limit, or 0.
	allowedBytes, reservedBytes int64
	// arenas has a small and a large one for each Source.
	arenas []arena
	// deferred are freed, but in use by another stream. Their keys are the caller's.
	deferred map[int32]*block
	// releasable are the private pools that their owners have given up.
	releasable map[int64]bool
	// largeRequests counts the default pool's, while garbage is collected.
	largeRequests, segments int64
	spare                   []*block
}

// Source is a stream within a pool. Blocks never pass from one to another.
type Source struct {
	Stream uint64
	// Pool is 0 unless it is private.
	Pool int64
}

type arena struct {
	pool  int64
	small bool
	free  freeList
	// holes are the unmapped parts of expandable segments, in order of address.
	holes []*block
}

func newModel(sources []Source, settings Settings, d driver) *model {
	m := &model{Settings: settings, driver: d, deferred: map[int32]*block{}, releasable: map[int64]bool{}}
	for _, s := range sources {
		m.arenas = append(m.arenas, arena{pool: s.Pool, small: true}, arena{pool: s.Pool})
	}
	return m
}

func (m *model) largeSegment() int64 { return cmp.Or(m.LargeSegmentBytes, defaultLargeBytes) }

func (m *model) collects() bool { return m.GarbageThreshold > 0 && m.allowedBytes > 0 }

// allocate returns nil if there is no room.
func (m *model) allocate(source int, requested int64) *block {
	bytes, a := m.round(requested), &m.arenas[2*source]
	if bytes > smallBytes {
		a = &m.arenas[2*source+1]
	}
	b := m.reuse(a, bytes)
	if b == nil {
		b = m.obtain(a, bytes)
	}
	if b == nil {
		return nil
	}
	b.used = true
	if m.splits(bytes, b.bytes-bytes, m.Expandable) {
		m.cache(b.cut(bytes, m.newBlock()))
	}
	return b
}

// reuse takes the smallest cached block that is large enough.
func (m *model) reuse(a *arena, bytes int64) *block {
	if m.collects() && a.pool == 0 && !a.small {
		m.largeRequests++
	}
	at := a.free.atLeast(bytes)
	if b := a.free.get(at); b != nil && b.expandable {
		at = m.passExpandable(a, at)
	}
	b := a.free.get(at)
	switch limit := m.maxSplit(); {
	case b == nil, bytes < limit && b.bytes >= limit, bytes >= limit && b.bytes >= bytes+cmp.Or(m.MaxRoundingBytes, m.largeSegment()):
		return nil
	}
	a.free.removeAt(at)
	return b
}

// obtain asks the driver, and asks again after giving back the oversize blocks, and then all the cache.
func (m *model) obtain(a *arena, bytes int64) *block {
	if m.collects() {
		m.collectGarbage()
	}
	b := m.grow(a, bytes)
	if b == nil && m.releaseOversize(a, bytes) {
		b = m.grow(a, bytes)
	}
	if b == nil && a.pool == 0 { // nothing can be freed while a graph is captured
		m.emptyCache(0)
		b = m.grow(a, bytes)
	}
	return b
}

func (m *model) grow(a *arena, bytes int64) *block {
	segment := roundUp(bytes, smallSegment)
	if !a.small && bytes < ownSegmentBytes {
		segment = m.largeSegment()
	}
	switch {
	case m.allowedBytes > 0 && m.reservedBytes+segment > m.allowedBytes:
		return nil
	case m.Expandable:
		return m.expand(a, bytes)
	case !m.driver.grant(segment):
		return nil
	}
	m.reservedBytes += segment
	m.segments++
	return &block{address: m.driver.place(segment), bytes: segment, arena: a, serial: m.segments}
}

func (m *model) newBlock() *block {
	if last := len(m.spare) - 1; last >= 0 {
		b := m.spare[last]
		m.spare = m.spare[:last]
		return b
	}
	return &block{}
}

func (m *model) cache(b *block) {
	b.freedAt = m.largeRequests
	b.arena.free.insert(b)
}

func (m *model) free(b *block) {
	b.used = false
	m.merge(b)
	m.cache(b)
}

// merge makes a block take in its neighbours, if they are unused, and mapped as it is.
func (m *model) merge(b *block) {
	for _, other := range [...]*block{b.prev, b.next} {
		if other == nil || other.used || other.unmapped != b.unmapped {
			continue
		}
		if other.unmapped {
			b.arena.removeHole(other)
		} else {
			b.arena.free.remove(other)
		}
		b.bytes += other.bytes
		if other == b.prev {
			b.address, b.prev = other.address, other.prev
		} else {
			b.next = other.next
		}
		m.spare = append(m.spare, other)
	}
	if b.prev != nil {
		b.prev.next = b
	}
	if b.next != nil {
		b.next.prev = b
	}
}
