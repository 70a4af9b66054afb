package ledger

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Progress is how far a program has got, in terms that don't depend on its speed.
type Progress struct {
	Launches, Marks, Frees int64
	Allocations            int64
	// FirstLaunches counts kernels' first launches.
	FirstLaunches int64
	// WarmClock is the clock at the last first launch.
	WarmClock int64
	// BusyClock is the clock, less its launches, at the last allocation. Frees after that are only clearing up.
	BusyClock int64
}

func (p *Progress) clock() int64 { return p.Launches + p.Marks + p.Frees }

func (p *Progress) allocated() { p.Allocations, p.BusyClock = p.Allocations+1, p.Marks+p.Frees }

func (p *Progress) launchedFirst() { p.FirstLaunches, p.WarmClock = p.FirstLaunches+1, p.clock() }

// EndClock is the clock when the program's work ended.
func (p *Process) EndClock() int64 {
	return p.Progress.BusyClock + p.Launches()
}

// Launches counts all that the process has made.
func (p *Process) Launches() int64 { return max(p.Counters.Launches, p.Progress.Launches) }

// SiteKey is a stack's number with a kind of buffer.
type SiteKey uint64

// SiteKey returns the key of the site that it counts towards.
func (b *Buffer) SiteKey() SiteKey { return SiteKey(b.Stack)<<8 | SiteKey(b.Kind) }

// TensorSite returns the key of a stack's tensors.
func TensorSite(stack uint32) SiteKey { return SiteKey(stack)<<8 | SiteKey(event.Suballocated) }

// Stack returns the stack's number.
func (k SiteKey) Stack() uint32 { return uint32(k >> 8) }

// Kind returns the kind of buffer.
func (k SiteKey) Kind() event.Kind { return event.Kind(k) }

// Site sums up the buffers from one call stack, over the whole run.
type Site struct {
	// Allocator is that of the buffers.
	Allocator event.Allocator
	// NextRise is no more than what LiveBytes must reach for a new high. It spares most allocations a look at Rises,
	// and BenchmarkReport about a twentieth of its time.
	NextRise int64

	Count, Bytes         int64
	LiveCount, LiveBytes int64
	// The abandoned were freed only by their context's end.
	AbandonedCount, AbandonedBytes int64

	FirstSeq, FirstClock, LastClock int64
	// FreedAtLaunch is the number of launches before the first free, or nil if there was none.
	FreedAtLaunch *int64
	// Rises holds the last few new highs of LiveBytes, one for each tick of the clock.
	Rises []Rise

	// Statement is 0 until it has been looked for. Visit is the last in which the site allocated, and VisitBytes
	// the size of its first buffer then.
	Statement         iterations.ID
	Visit, VisitBytes int64
	// Survival is nil until its second visit.
	Survival *iterations.Survival
	// Collected counts the tensors that Python's collector freed, and Collections the times that it did so with
	// allocations between. CollectedAt is Count at the last.
	Collected, Collections, CollectedAt int64
	// Outlasted counts the dead tensors that outlasted their phase.
	Outlasted int64
}

// Rise is a new high.
type Rise struct{ Clock, Bytes int64 }

const keptRises = 64

func (p *Process) site(a *Account, b *Buffer) *Site {
	s := a.Sites[b.SiteKey()]
	if s == nil {
		s = &Site{Allocator: cmp.Or(b.Allocator, p.StackOf(b.Stack).Library.Allocator())}
		a.Sites[b.SiteKey()] = s
	}
	return s
}

func (s *Site) allocated(b *Buffer, clock, seq int64) {
	if s.Count == 0 {
		s.FirstSeq, s.FirstClock = seq, clock
	}
	s.Count, s.Bytes, s.LastClock = s.Count+1, s.Bytes+b.Bytes, clock
	s.restored(b)
	if s.LiveBytes < s.NextRise {
		return
	}
	s.NextRise = s.LiveBytes + 1
	switch last := len(s.Rises) - 1; {
	case last >= 0 && s.LiveBytes <= s.Rises[last].Bytes:
	case last >= 0 && clock == s.Rises[last].Clock:
		s.Rises[last].Bytes = s.LiveBytes
	case last+1 >= 2*keptRises:
		s.Rises = append(s.Rises[:0], s.Rises[keptRises:]...)
		fallthrough
	default:
		s.Rises = append(s.Rises, Rise{clock, s.LiveBytes})
	}
}

func (s *Site) restored(b *Buffer) { s.LiveCount, s.LiveBytes = s.LiveCount+1, s.LiveBytes+b.Bytes }

func (s *Site) freed(b *Buffer, launches int64) {
	s.LiveCount, s.LiveBytes = s.LiveCount-1, s.LiveBytes-b.Bytes
	if s.FreedAtLaunch == nil {
		s.FreedAtLaunch = new(launches)
	}
}

func (s *Site) abandoned(b *Buffer) {
	s.AbandonedCount, s.AbandonedBytes = s.AbandonedCount+1, s.AbandonedBytes+b.Bytes
}
