package ledger

import "github.com/gpumem/gpumem/internal/trace/event"

// Spill is what an account has had in host memory because the card refused it.
type Spill struct {
	Bytes, PeakBytes int64
	// Nanos is how long it had any, up to Since, which is when it last began to.
	Nanos, Since int64
}

func (s *Spill) count(bytes, time int64) {
	if s.Bytes == 0 {
		s.Since = time
	}
	s.Bytes += bytes
	s.PeakBytes = max(s.PeakBytes, s.Bytes)
	if s.Bytes == 0 {
		s.Nanos += max(time-s.Since, 0)
	}
}

// NanosUntil returns how long it has had any, in all.
func (s *Spill) NanosUntil(now int64) int64 {
	if s.Bytes == 0 {
		return s.Nanos
	}
	return s.Nanos + max(now-s.Since, 0)
}

// charge counts a buffer in, or with sign -1 out, on the card or on the host.
func (p *Process) charge(a *Account, b *Buffer, sign int64) {
	if b.Kind == event.Spilled {
		a.Spill.count(sign*b.Bytes, p.now)
		a.State.SpilledBytes = a.Spill.Bytes
	}
	a.charge(b, sign)
}
