package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Moment is an account as it stood just before one event.
type Moment struct {
	Seq, Time int64
	Lines
	// Measured is true if nothing moved between the driver's last reading and this moment.
	Measured bool
	// FreeBytes is the device's, at the last reading.
	FreeBytes *int64
	// StackLimit is the stack size of each thread, in the context where it was last read.
	StackLimit int64
	// The allocators' own totals.
	TensorBytes, TensorReservedBytes int64
	// SpilledBytes are in host memory, and no part of the lines.
	SpilledBytes int64
}

// above orders moments by the driver's figure, then by tensors and by what is spilled, and prefers a measured one.
func (m *Moment) above(other *Moment) bool {
	if a, b := m.total(), other.total(); a != b {
		return a > b
	}
	if m.TensorBytes != other.TensorBytes {
		return m.TensorBytes > other.TensorBytes
	}
	if m.SpilledBytes != other.SpilledBytes {
		return m.SpilledBytes > other.SpilledBytes
	}
	return other.Seq == 0 || m.Measured && !other.Measured
}

// moment returns an account as it stands before the present event.
func (p *Process) moment(a *Account) Moment {
	m := a.State
	m.Seq, m.Time = p.Seq, p.Time
	return m
}

// pin is moment, for one whose buffers must stay known.
func (p *Process) pin(a *Account) Moment {
	p.latestPin = p.Seq
	return p.moment(a)
}

// considerPeak is called before anything is given back, and after each reading.
// So a peak that was only computed never outlasts the reading that corrects it.
func (p *Process) considerPeak(a *Account) {
	p.considerPhase(a)
	if a.State.above(&a.SinceMark) {
		a.SinceMark = p.moment(a)
		if p.Marks.watch.Mark != "" {
			p.latestPin = p.Seq
		}
		if a.State.above(&a.Peak) {
			a.Peak = p.pin(a)
		}
	}
	a.TensorsSinceMark = max(a.TensorsSinceMark, a.State.TensorBytes)
	if a.State.TensorBytes > a.TensorPeak.TensorBytes {
		a.TensorPeak = p.pin(a)
	}
}

// Now returns an account as it stands after the last event.
func (p *Process) Now(a *Account) Moment {
	m := p.moment(a)
	m.Seq++
	return m
}

// PeakOf returns an account at its highest.
func (p *Process) PeakOf(a *Account) Moment {
	if a.State.above(&a.Peak) {
		return p.Now(a)
	}
	return a.Peak
}

// TensorPeakOf returns an account when its tensors were at their highest.
func (p *Process) TensorPeakOf(a *Account) Moment {
	if a.State.TensorBytes > a.TensorPeak.TensorBytes {
		return p.Now(a)
	}
	return a.TensorPeak
}

// ExitOf returns an account at the end, but before the runtime's own destruction of its context.
func (p *Process) ExitOf(a *Account) Moment {
	if a.Teardown != nil {
		return *a.Teardown
	}
	return p.Now(a)
}

// Live yields the buffers and tensors that were live on a device at a moment that this package gave, in any order.
func (s *BufferSet) Live(a *Account, m Moment) iter.Seq[*Buffer] {
	return func(yield func(*Buffer) bool) {
		for _, held := range []iter.Seq[*Buffer]{maps.Values(s.Buffers), maps.Values(s.Tensors), slices.Values(s.Retained)} {
			for b := range held {
				if b.Device == a.Ordinal && b.Born < m.Seq && (b.Died == 0 || b.Died >= m.Seq) && !yield(b) {
					return
				}
			}
		}
	}
}

// At lists them, largest first.
func (s *BufferSet) At(a *Account, m Moment) (live []*Buffer) {
	// With the keys beside the pointers, BenchmarkMillionEvents spends 4 s here and not 13.
	type keyed struct {
		bytes, born int64
		buffer      *Buffer
	}
	var all []keyed
	for b := range s.Live(a, m) {
		all = append(all, keyed{b.Bytes, b.Born, b})
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.born, b.born)) })
	live = slices.Grow(live, len(all))
	for _, k := range all {
		live = append(live, k.buffer)
	}
	return live
}

// retire keeps a freed buffer for as long as a kept moment shows it.
func (p *Process) retire(b *Buffer) {
	b.Died = p.Seq
	if p.observer != nil {
		p.observer.Freed(p, b)
	}
	if b.Born >= p.latestPin {
		return
	}
	p.Retained = append(p.Retained, b)
	if len(p.Retained) < p.pruneAt {
		return
	}
	pins := p.pins()
	p.Retained = slices.DeleteFunc(p.Retained, func(b *Buffer) bool {
		next, _ := slices.BinarySearch(pins, b.Born+1)
		return next == len(pins) || pins[next] > b.Died
	})
	p.pruneAt = 2*len(p.Retained) + 1024
}

func (p *Process) pins() (seqs []int64) {
	for _, a := range p.Accounts {
		for _, m := range []*Moment{&a.Peak, &a.TensorPeak, &a.SinceMark, a.Teardown, a.Watched, a.AtPhase} {
			if m != nil {
				seqs = append(seqs, m.Seq)
			}
		}
	}
	for _, f := range p.Failures {
		if f.OutOfMemory() {
			seqs = append(seqs, f.Moment.Seq)
		}
	}
	for _, r := range p.Marks.Open {
		for _, s := range r.Spans {
			if r.Watched {
				seqs = append(seqs, s.Highest.Seq)
			}
		}
	}
	slices.Sort(seqs)
	return seqs
}
