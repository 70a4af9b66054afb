package allocator

import (
	"cmp"
	"slices"
)

// rangeBytes stands for an expandable segment's addresses, which are more than any card has.
const rangeBytes = 1 << 50

func (m *model) page(a *arena) int64 {
	if a.small {
		return smallSegment
	}
	return m.largeSegment()
}

// reach is a block's size, with what it could grow into.
func (b *block) reach() int64 {
	if b.next != nil && b.next.unmapped {
		return b.bytes + b.next.bytes
	}
	return b.bytes
}

// passExpandable spares a block that can grow, if a larger one will serve that can't.
func (m *model) passExpandable(a *arena, at position) position {
	for b := a.free.get(at); b != nil && b.expandable; b = a.free.get(at) {
		next := a.free.after(at)
		if larger := a.free.get(next); m.Expandable && (larger == nil || larger.reach() >= b.reach()) {
			break
		}
		at = next
	}
	return at
}

func byAddress(hole *block, address int64) int { return cmp.Compare(hole.address, address) }

func (a *arena) addHole(b *block) {
	at, _ := slices.BinarySearchFunc(a.holes, b.address, byAddress)
	a.holes = slices.Insert(a.holes, at, b)
}

func (a *arena) removeHole(b *block) {
	at, _ := slices.BinarySearchFunc(a.holes, b.address, byAddress)
	a.holes = slices.Delete(a.holes, at, at+1)
}

// expand maps pages at the lowest address where unused and unmapped blocks together have room.
func (m *model) expand(a *arena, bytes int64) *block {
	b := m.findRange(a, bytes)
	if b.unmapped && !m.mapPages(b, min(b.bytes, bytes)) {
		return nil
	}
	for b.bytes < bytes {
		hole := b.next
		if !m.mapPages(hole, min(bytes-b.bytes, hole.bytes)) {
			return nil
		}
		b = hole
	}
	a.free.remove(b)
	return b
}

func (m *model) findRange(a *arena, bytes int64) *block {
	for _, first := range a.holes {
		if first.prev != nil && !first.prev.used {
			first = first.prev
		}
		var room int64
		for b := first; b != nil && !b.used && room < bytes; b = b.next {
			room += b.bytes
		}
		if room >= bytes {
			return first
		}
	}
	m.segments++
	b := &block{bytes: roundUp(max(rangeBytes, bytes), m.page(a)), arena: a, serial: m.segments, expandable: true, unmapped: true}
	if n := len(a.holes); n > 0 { // only a damaged capture fills a range
		b.address = a.holes[n-1].address + a.holes[n-1].bytes
	}
	a.addHole(b)
	return b
}

// mapPages maps the start of a hole, which then takes in its unused neighbours.
func (m *model) mapPages(hole *block, bytes int64) bool {
	a := hole.arena
	bytes = min(roundUp(bytes, m.page(a)), hole.bytes)
	if !m.driver.grant(bytes) {
		return false
	}
	m.reservedBytes += bytes
	a.removeHole(hole)
	if bytes < hole.bytes {
		a.addHole(hole.cut(bytes, m.newBlock()))
	}
	hole.unmapped = false
	m.free(hole)
	return true
}

// unmapPages gives back the whole pages within a cached block.
func (m *model) unmapPages(b *block) {
	a, page := b.arena, m.page(b.arena)
	start, end := roundUp(b.address, page), (b.address+b.bytes)/page*page
	if start >= end {
		return
	}
	a.free.remove(b)
	if start > b.address {
		rest := b.cut(start-b.address, m.newBlock())
		m.cache(b)
		b = rest
	}
	if end-start < b.bytes {
		m.cache(b.cut(end-start, m.newBlock()))
	}
	b.unmapped = true
	m.reservedBytes -= b.bytes
	m.merge(b)
	a.addHole(b)
}
