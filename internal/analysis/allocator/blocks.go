package allocator

import "slices"

// block is part of a segment. Those of one segment are linked in order of address.
type block struct {
	address, bytes int64
	prev, next     *block
	arena          *arena
	// serial numbers its segment, because made-up addresses may overlap.
	serial int64
	// freedAt is its pool's count of requests when it was last cached.
	freedAt                    int64
	used, expandable, unmapped bool
}

func (b *block) whole() bool { return b.prev == nil && b.next == nil }

// cut shortens a block, and returns the rest of it.
func (b *block) cut(bytes int64, rest *block) *block {
	*rest = *b
	rest.address, rest.bytes, rest.prev, rest.used = b.address+bytes, b.bytes-bytes, b, false
	if b.next != nil {
		b.next.prev = rest
	}
	b.bytes, b.next = bytes, rest
	return rest
}

// freeList holds cached blocks by size and then address. It is in runs, so that a change moves few entries.
type freeList struct{ runs [][]entry }

type entry struct {
	bytes, address int64
	*block
}

// position is an entry's. It is past the end if run is len(runs).
type position struct{ run, at int }

const longestRun = 32

func (e *entry) before(bytes, address, serial int64) bool {
	if e.bytes != bytes {
		return e.bytes < bytes
	}
	return e.address < address || e.address == address && e.serial < serial
}

// seek returns the position of the first entry that isn't before a key. Both searches are written out because
// they take half of a replay's time.
func (l *freeList) seek(bytes, address, serial int64) position {
	run, end := 0, len(l.runs)
	for run < end {
		middle := (run + end) / 2
		if entries := l.runs[middle]; entries[len(entries)-1].before(bytes, address, serial) {
			run = middle + 1
		} else {
			end = middle
		}
	}
	if run == len(l.runs) {
		return position{run, 0}
	}
	entries := l.runs[run]
	at, end := 0, len(entries)
	for at < end {
		if middle := (at + end) / 2; entries[middle].before(bytes, address, serial) {
			at = middle + 1
		} else {
			end = middle
		}
	}
	return position{run, at}
}

func (l *freeList) atLeast(bytes int64) position { return l.seek(bytes, -1<<63, 0) }

// get returns nil past the end.
func (l *freeList) get(p position) *block {
	if p.run == len(l.runs) {
		return nil
	}
	return l.runs[p.run][p.at].block
}

func (l *freeList) after(p position) position {
	if p.at+1 == len(l.runs[p.run]) {
		return position{p.run + 1, 0}
	}
	return position{p.run, p.at + 1}
}

func (l *freeList) insert(b *block) {
	e, p := entry{b.bytes, b.address, b}, l.seek(b.bytes, b.address, b.serial)
	switch {
	case len(l.runs) == 0:
		l.runs = append(l.runs, nil)
	case p.run == len(l.runs):
		p = position{p.run - 1, len(l.runs[p.run-1])}
	}
	entries := slices.Insert(l.runs[p.run], p.at, e)
	l.runs[p.run] = entries
	if half := longestRun / 2; len(entries) > longestRun {
		l.runs[p.run] = entries[:half]
		l.runs = slices.Insert(l.runs, p.run+1, slices.Clone(entries[half:]))
	}
}

func (l *freeList) removeAt(p position) {
	entries := l.runs[p.run]
	l.runs[p.run] = append(entries[:p.at], entries[p.at+1:]...)
	if len(entries) == 1 {
		l.runs = slices.Delete(l.runs, p.run, p.run+1)
	}
}

func (l *freeList) remove(b *block) { l.removeAt(l.seek(b.bytes, b.address, b.serial)) }

// all returns a copy, smallest first.
func (l *freeList) all() (blocks []*block) {
	for _, entries := range l.runs {
		for _, e := range entries {
			blocks = append(blocks, e.block)
		}
	}
	return blocks
}
