package snapshot

import (
	"cmp"
	"slices"
)

// segments are in order of address.
type segments []segment

// holding returns the position of the one that has an address, or false and where such a one would go.
func (all segments) holding(address int64) (int, bool) {
	at, _ := slices.BinarySearchFunc(all, address, func(s segment, address int64) int { return cmp.Compare(s.end()-1, address) })
	return at, at < len(all) && all[at].address <= address
}

func (all *segments) add(s segment) {
	at, _ := all.holding(s.address)
	*all = slices.Insert(*all, at, s)
}

// remove takes out a range. It returns the segments that it touched, and what is left of them.
func (all *segments) remove(from, to int64) (touched, left segments) {
	first, _ := all.holding(from)
	end := first
	for end < len(*all) && (*all)[end].address < to {
		end++
	}
	touched = slices.Clone((*all)[first:end])
	for _, s := range touched {
		before, after := s, s
		before.bytes, after.address, after.bytes = from-s.address, to, s.end()-to
		left = append(left, slices.DeleteFunc(segments{before, after}, func(part segment) bool { return part.bytes <= 0 })...)
	}
	*all = slices.Replace(*all, first, end, left...)
	return touched, left
}

// rewind undoes a history, to give the states before it, and adds to its entries what only the last states tell.
// It returns false if the history doesn't lead to those, as when some kinds of entry were skipped.
func rewind(states []state, history []entry) (whole bool) {
	whole = true
	for i := len(history) - 1; i >= 0; i-- {
		e := &history[i]
		s := &states[e.device]
		b := s.blocks[e.address]
		switch e.action {
		case allocated:
			if b != nil {
				e.blockBytes = b.bytes
			}
			whole = whole && b != nil
			delete(s.blocks, e.address)
		case freeCompleted, freeRequested:
			if b == nil || !b.freed || e.action == freeCompleted {
				whole = whole && b == nil
				b = &block{address: e.address, requested: e.bytes, stream: e.stream} // the entry's stack is the free's
				s.blocks[e.address] = b
			}
			b.freed = e.action == freeCompleted
		case segmentTaken:
			touched, _ := s.segments.remove(e.address, e.address+e.bytes)
			if len(touched) > 0 {
				e.pool = int32(touched[0].pool)
			}
		case segmentGiven:
			s.segments.remove(e.address, e.address+e.bytes)
			s.segments.add(e.segment())
		}
	}
	return whole
}
