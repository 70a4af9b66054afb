package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// Marks is the state of a process's NVTX ranges.
type Marks struct {
	Open []Range
	// Loops holds the marks by their names without digits.
	Loops map[string]*Loop
	// Counts says how often each of the first maxNames names has begun.
	Counts map[string]int64

	watch       Watch
	occurrences int64
	// inPhase is true while the program is in the phase or the step that watch names.
	inPhase bool
	// spareSpans saves an allocation for each mark, and about a tenth of BenchmarkReport's time.
	spareSpans []Span
}

// Range is one that has begun.
type Range struct {
	ID    uint64
	Name  string
	Spans []Span
	// Watched is true if a Watch asks for it.
	Watched bool
}

// Span is an open range on one device. It starts from nothing if the device was first used within the range.
type Span struct {
	Device                                 int
	StartSeq, StartBytes, StartTensorBytes int64
	Highest                                Moment
	TensorPeakBytes                        int64
}

// MarkUse sums up, for one device, the ranges and marks of one name.
type MarkUse struct {
	Count, FirstSeq            int64
	PeakBytes, TensorPeakBytes int64
	// The net changes are summed over the occurrences.
	NetBytes, NetTensorBytes int64
}

// Watch asks for the buffers at a mark, or in a phase or a step of that name.
type Watch struct {
	Mark string
	// Occurrence counts from 1. With 0, the highest is taken.
	Occurrence int64
	// Observer, if there is one, follows the whole replay.
	Observer Observer
	// SkipTensors leaves them to the observer, which saves most of a PyTorch run's time.
	SkipTensors bool
}

const maxOpen, maxNames = 128, 1000

// Watch sets what to watch for in the events to come.
func (p *Process) Watch(w Watch) {
	count, counted := p.Marks.Counts[w.Mark]
	if !counted && len(p.Marks.Counts) >= maxNames && w.Occurrence != 0 {
		w = Watch{Observer: w.Observer} // it may have occurred uncounted, and no answer is better than the wrong occurrence
	}
	p.observer, p.Marks.watch, p.Marks.occurrences = w.Observer, w, count
	p.Marks.inPhase = false // one that began before a checkpoint wouldn't be seen whole
}

func (p *Process) mark(e *event.Event) {
	p.Progress.Launches = e.Mark().Launches()
	p.foldIntoOpenRanges()
	if e.Mark().Type() == event.MarkEnd {
		if at := slices.IndexFunc(p.Marks.Open, func(r Range) bool { return r.ID == e.Mark().Range() }); at >= 0 {
			p.closeRange(p.Marks.Open[at])
			p.Marks.Open = slices.Delete(p.Marks.Open, at, at+1)
		}
		return
	}
	p.Progress.Marks++
	// The agent may cut a name within a character, which a checkpoint couldn't hold.
	r := Range{ID: e.Mark().Range(), Name: strings.ToValidUTF8(string(e.Text), "\ufffd"), Spans: p.Marks.spareSpans[:0]}
	p.Marks.spareSpans = nil
	p.Marks.countLoop(r.Name, p.Seq)
	if len(p.Marks.Counts) < maxNames || p.Marks.Counts[r.Name] > 0 {
		p.Marks.Counts[r.Name]++
	}
	if r.Name == p.Marks.watch.Mark && r.Name != "" {
		p.Marks.occurrences++
		r.Watched = p.Marks.watch.Occurrence == 0 || p.Marks.watch.Occurrence == p.Marks.occurrences
		p.latestPin = p.Seq
	}
	for _, a := range p.ordered {
		r.Spans = append(r.Spans, Span{a.Ordinal, p.Seq, a.State.Total(), a.State.TensorBytes, p.moment(a), a.State.TensorBytes})
	}
	if e.Mark().Type() == event.MarkPoint {
		p.closeRange(r)
		return
	}
	if len(p.Marks.Open) >= maxOpen {
		p.Marks.Open = slices.Delete(p.Marks.Open, 0, 1) // never closed, it seems
	}
	p.Marks.Open = append(p.Marks.Open, r)
}

func (r *Range) spanOn(device int) *Span {
	for i := range r.Spans {
		if r.Spans[i].Device == device {
			return &r.Spans[i]
		}
	}
	r.Spans = append(r.Spans, Span{Device: device})
	return &r.Spans[len(r.Spans)-1]
}

func (p *Process) foldIntoOpenRanges() {
	for _, a := range p.ordered {
		p.considerPeak(a)
		for i := range p.Marks.Open {
			s := p.Marks.Open[i].spanOn(a.Ordinal)
			if a.SinceMark.above(&s.Highest) {
				s.Highest = a.SinceMark
			}
			s.TensorPeakBytes = max(s.TensorPeakBytes, a.TensorsSinceMark)
		}
		a.SinceMark, a.TensorsSinceMark = Moment{}, 0
	}
}

func (p *Process) closeRange(r Range) {
	for i := range r.Spans {
		s := &r.Spans[i]
		a := p.account(uint64(s.Device))
		if use := a.markUse(r.Name, s.StartSeq); use != nil {
			use.Count++
			use.PeakBytes, use.TensorPeakBytes = max(use.PeakBytes, s.Highest.Total()), max(use.TensorPeakBytes, s.TensorPeakBytes)
			use.NetBytes += a.State.Total() - s.StartBytes
			use.NetTensorBytes += a.State.TensorBytes - s.StartTensorBytes
		}
		if r.Watched && (a.Watched == nil || s.Highest.above(a.Watched)) {
			a.Watched = new(s.Highest)
		}
	}
	p.Marks.spareSpans = r.Spans
}

// markUse returns a name's sums. Past maxNames they are its family's, and past twice that nil.
func (a *Account) markUse(name string, seq int64) *MarkUse {
	use := a.Marks[name]
	if use == nil && len(a.Marks) >= maxNames {
		name = string(appendFamily(make([]byte, 0, 256), name))
		use = a.Marks[name]
	}
	if use == nil && len(a.Marks) < 2*maxNames {
		use = &MarkUse{FirstSeq: max(seq, 1)}
		a.Marks[name] = use
	}
	return use
}

// CloseRanges ends the ranges that the program left open. No event may follow.
func (p *Process) CloseRanges() {
	p.Seq++
	p.foldIntoOpenRanges()
	for _, r := range p.Marks.Open {
		p.closeRange(r)
	}
	p.Marks.Open = nil
}

// NamedUse is the sums of one name's ranges and marks.
type NamedUse struct {
	Name string
	MarkUse
}

// MarkUses lists each name's sums, in the order that the names first occurred.
func (a *Account) MarkUses() (uses []NamedUse) {
	for name, use := range a.Marks {
		uses = append(uses, NamedUse{name, *use})
	}
	slices.SortFunc(uses, func(a, b NamedUse) int {
		return cmp.Or(cmp.Compare(a.FirstSeq, b.FirstSeq), cmp.Compare(a.Name, b.Name))
	})
	return uses
}
