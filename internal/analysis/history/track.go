package history

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Sample is an account at one moment.
type Sample struct {
	ledger.Moment
	Tally
	// Listed is true if all the buffers that were live then are known.
	Listed bool
	// lasted is the nanoseconds until the next state.
	lasted int64
}

// Tally sums the sorts of live buffer that the ledger's lines don't tell apart.
type Tally struct {
	// SegmentBytes is what allocators have from the driver.
	SegmentBytes, ManagedBytes int64
}

// Count adds a buffer, or with sign -1 takes it away.
func (t *Tally) Count(b *ledger.Buffer, sign int64) {
	switch {
	case b.Kind == event.Managed:
		t.ManagedBytes += sign * b.Bytes
	case b.IsSegment():
		t.SegmentBytes += sign * b.Bytes
	}
}

func (s *Sample) compare(other *Sample) int {
	return cmp.Or(cmp.Compare(s.Total(), other.Total()), cmp.Compare(s.TensorBytes, other.TensorBytes), cmp.Compare(s.ManagedBytes, other.ManagedBytes))
}

// span stands for a stretch of states by those that a chart of it would show.
type span struct{ highest, lowest, longest *Sample }

func (s *span) merge(later span) {
	if later.highest.compare(s.highest) > 0 {
		s.highest = later.highest
	}
	if later.lowest.compare(s.lowest) < 0 {
		s.lowest = later.lowest
	}
	if later.longest.lasted > s.longest.lasted {
		s.longest = later.longest
	}
}

// merged joins each n spans into one. What it keeps is the same however the joining is grouped,
// so a state that has been dropped is never wanted again.
func merged(spans []span, n int64) (fewer []span) {
	for i, s := range spans {
		if int64(i)%n == 0 {
			fewer = append(fewer, s)
		} else {
			fewer[len(fewer)-1].merge(s)
		}
	}
	return fewer
}

func samplesOf(spans []span) (samples []*Sample) {
	for _, s := range spans {
		samples = append(samples, s.highest, s.lowest, s.longest)
		slices.SortFunc(samples[len(samples)-3:], func(a, b *Sample) int { return cmp.Compare(a.Seq, b.Seq) })
	}
	return slices.Compact(samples)
}

// Track is one account's history.
type Track struct {
	account *ledger.Account
	tally   Tally
	// touched is true if a buffer has come or gone since latest.
	touched bool
	latest  *Sample
	// Each span holds width of the states. Buffers are kept for what spans of listWidth would hold.
	spans                    []span
	states, width, listWidth int64
	lists                    bool
	freed                    []*ledger.Buffer
	// previous is the state before latest, under --guard. pinned holds those around each fault, in order.
	previous *Sample
	pinned   []*Sample
}

func (t *Track) look(p *ledger.Process, maxSpans int) {
	now := &t.account.State
	if last := t.latest; last != nil {
		if !t.touched && now.Lines == last.Lines && now.TensorBytes == last.TensorBytes && now.TensorReservedBytes == last.TensorReservedBytes {
			last.Measured = last.Measured || now.Measured // a reading has confirmed it
			return
		}
		t.closeLatest(p.Time, maxSpans)
		if p.Guard != nil {
			t.previous = last
		}
	}
	t.latest, t.touched = &Sample{Moment: p.Now(t.account), Tally: t.tally}, false
}

func (t *Track) closeLatest(time int64, maxSpans int) {
	t.latest.lasted = time - t.latest.Time
	if t.states == t.width*int64(maxSpans) {
		t.spans, t.width = merged(t.spans, 2), 2*t.width
		t.listWidth = max(t.listWidth, t.width)
	}
	if alone := (span{t.latest, t.latest, t.latest}); t.states%t.width == 0 {
		t.spans = append(t.spans, alone)
	} else {
		t.spans[len(t.spans)-1].merge(alone)
	}
	t.states++
}

// pin keeps the last two states, because a fault's buffer may just have been freed.
func (t *Track) pin() { t.pinned = union(t.pinned, t.previous, t.latest) }

// union returns samples in order, each once. It leaves out nil.
func union(samples []*Sample, more ...*Sample) []*Sample {
	more = slices.DeleteFunc(slices.Clone(more), func(s *Sample) bool { return s == nil })
	if len(more) == 0 {
		return samples
	}
	samples = slices.Concat(samples, more)
	slices.SortFunc(samples, func(a, b *Sample) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.Compact(samples)
}

func (t *Track) listed() []*Sample {
	return union(samplesOf(merged(t.spans, t.listWidth/max(t.width, 1))), t.pinned...)
}

// prune returns how many freed buffers are left.
func (t *Track) prune() int {
	if len(t.freed) == 0 {
		return 0
	}
	var seqs []int64
	for _, s := range union(t.listed(), t.previous) {
		seqs = append(seqs, s.Seq)
	}
	t.freed = slices.DeleteFunc(t.freed, func(b *ledger.Buffer) bool {
		first, end := During(seqs, b)
		return first == end
	})
	return len(t.freed)
}

// During returns the range of some moments, given by their event numbers in order, at which a buffer was live.
func During(seqs []int64, b *ledger.Buffer) (first, end int) {
	first, _ = slices.BinarySearch(seqs, b.Born+1)
	if b.Died == 0 {
		return first, len(seqs)
	}
	lived, _ := slices.BinarySearch(seqs[first:], b.Died+1)
	return first, first + lived
}

// Samples returns the states that were kept, in order, and how many there were in all.
func (t *Track) Samples() (samples []Sample, states int64) {
	for _, s := range t.listed() {
		s.Listed = t.lists
	}
	for _, s := range union(samplesOf(t.spans), t.pinned...) {
		samples = append(samples, *s)
	}
	return samples, t.states
}

// Freed returns the buffers, since freed, that were live at some listed sample.
func (t *Track) Freed() []*ledger.Buffer { return t.freed }
