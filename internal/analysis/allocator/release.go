package allocator

import "slices"

func (b *block) isReleasable() bool { return b.whole() && !b.expandable }

func (m *model) release(b *block) {
	b.arena.free.remove(b)
	m.reservedBytes -= b.bytes
}

// emptyCache gives back all that it can of one private pool, or with 0 of all but those that are still owned.
func (m *model) emptyCache(pool int64) {
	if pool == 0 {
		for _, b := range m.deferred { // merging gives the same blocks in any order
			m.free(b)
		}
		clear(m.deferred)
	}
	for i := range m.arenas {
		a := &m.arenas[i]
		if a.pool != 0 && !m.releasable[a.pool] || pool != 0 && a.pool != pool {
			continue
		}
		for _, b := range a.free.all() {
			if b.expandable {
				m.unmapPages(b)
			} else if b.whole() {
				m.release(b)
			}
		}
	}
}

// releaseOversize gives back one block over max_split_size_mb that is as large as a request, or else several,
// largest first. It reports whether they came to that much.
func (m *model) releaseOversize(a *arena, bytes int64) bool {
	if m.MaxSplitBytes == 0 {
		return false
	}
	wanted := max(bytes, m.MaxSplitBytes)
	if b := a.free.get(a.free.atLeast(wanted)); b != nil && b.isReleasable() {
		m.release(b)
		return true
	}
	var released int64
	for _, b := range slices.Backward(a.free.all()) {
		if released >= wanted || b.bytes < m.MaxSplitBytes {
			break
		}
		if b.bytes < wanted && b.isReleasable() {
			released += b.bytes
			m.release(b)
		}
	}
	return released >= wanted
}

// collectGarbage gives back the large segments that have lain unused for longer than the average, until the
// allocator is under its threshold.
func (m *model) collectGarbage() {
	threshold := int64(m.GarbageThreshold * float64(m.allowedBytes))
	if m.reservedBytes <= threshold {
		return
	}
	var idle []*block
	for i := range m.arenas {
		if a := &m.arenas[i]; a.pool == 0 && !a.small {
			idle = append(idle, slices.DeleteFunc(a.free.all(), func(b *block) bool { return !b.isReleasable() })...)
		}
	}
	for len(idle) > 0 && m.reservedBytes > threshold {
		var ages int64
		for _, b := range idle {
			ages += m.largeRequests - b.freedAt
		}
		count := int64(len(idle))
		idle = slices.DeleteFunc(idle, func(b *block) bool {
			old := (m.largeRequests-b.freedAt)*count >= ages
			if old {
				m.release(b)
			}
			return old
		})
	}
}
