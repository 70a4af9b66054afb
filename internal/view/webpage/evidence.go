package webpage

import (
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// evidence is where a finding's Show goes: a row of the overview and, if that is a track, a sample and a part of the page.
type evidence struct {
	Row, Sample int
	Part        part
	// What to select, if anything: a line of the ledger, one life, or some origins, which Name describes.
	Line    string
	Life    *int
	Origins []int
	Name    string
	// Note says why what is selected differs from the finding, if it does.
	Note string

	// bytes is what the selected origins hold.
	bytes int64
}

// part is an element's id.
type part string

const (
	partTimeline part = "history"
	partMap      part = "addresses"
	partBuffers  part = "listing"
)

// evidenceOf takes the track that has the most to show, of those of the finding's process.
func evidenceOf(f findings.Finding, rows []row) (best *evidence) {
	own := rowsOf(f, rows)
	for _, i := range own {
		t := rows[i].track
		if t == nil {
			continue
		}
		e := t.evidence(f)
		if e != nil && (best == nil || e.bytes > best.bytes || e.bytes == best.bytes && t.timeline.PeakBytes > rows[best.Row].track.timeline.PeakBytes) {
			e.Row, best = i, e
		}
	}
	outline := slices.IndexFunc(own, func(i int) bool { return rows[i].track == nil })
	if best == nil && outline >= 0 {
		return &evidence{Row: own[outline]}
	}
	return best
}

// rowsOf goes by rank first, because PIDs repeat across hosts. A rank's children share it, so the PID still helps.
func rowsOf(f findings.Finding, rows []row) []int {
	var ofRank, exact []int
	for i, r := range rows {
		if f.Rank != nil && hasRank(f, r.rank) {
			ofRank = append(ofRank, i)
		}
		if isOf(f, r.pid, r.rank) {
			exact = append(exact, i)
		}
	}
	if exact == nil {
		return ofRank
	}
	return exact
}

func isOf(f findings.Finding, pid int, rank *int64) bool { return f.PID == pid && hasRank(f, rank) }

func hasRank(f findings.Finding, rank *int64) bool {
	return f.Rank == nil && rank == nil || f.Rank != nil && rank != nil && *f.Rank == *rank
}

// evidence returns nil if the finding is about another device.
func (t *track) evidence(f findings.Finding) *evidence {
	peak, _ := t.landmark(replay.AtPeak)
	e := &evidence{Sample: peak, Part: partTimeline}
	if f.Seq != 0 {
		e.Sample = t.sampleAt(f.Seq)
	}
	switch found := f.Evidence.(type) {
	case *findings.OutOfMemory:
		return t.evidenceOfFailure(found)
	case *findings.Fault:
		if found.Index != t.timeline.Index {
			return nil
		}
		t.selectVictim(e, found)
	case *findings.SteadyGrowth:
		keys := found.Keys()
		t.selectHighest(e, "what grows", func(l timeline.Life) bool { return slices.Contains(keys, l.SiteKey()) })
	case *findings.NeverFreed:
		t.selectLeaked(e, found)
	case *findings.BufferStep, *findings.UnusedGraph, *findings.Workspaces, *findings.Garbage:
		t.selectHighest(e, f.Place.Label, func(l timeline.Life) bool { return t.origins[l.Origin].Site == f.Place.Site && !l.IsSegment() })
	case *job.Imbalance:
		e.Line = found.Source.Line
		if f.Place != nil {
			t.selectHighest(e, f.Place.Label, func(l timeline.Life) bool { return t.origins[l.Origin].Site == f.Place.Site && !l.IsSegment() })
		}
	case *findings.StackStep:
		if found.Device != t.timeline.Account.Ordinal {
			return nil
		}
		e.Line, e.Sample = report.CauseStack, t.sampleAt(found.Seq+1)
	case *findings.UnneededStack:
		e.Line, e.Sample = report.CauseStack, peak
	case *findings.ExcessCache, *findings.IdleCache:
		e.Line, e.Part = report.CauseCached, partMap
	case *findings.IdleContext:
		if found.Index != t.timeline.Index {
			return nil
		}
	}
	if len(e.Origins) > 0 && f.Bytes != nil {
		e.Note = differenceOf(*f.Bytes, e.bytes)
	}
	return e
}

func differenceOf(found, selected int64) string {
	switch {
	case size.Format(found) == size.Format(selected):
		return ""
	case found < selected:
		return fmt.Sprintf("The finding counts %s of that.", size.Format(found))
	}
	return fmt.Sprintf("No one moment here has all of the finding’s %s.", size.Format(found))
}

func (t *track) evidenceOfFailure(f *findings.OutOfMemory) *evidence {
	at := slices.IndexFunc(t.timeline.Landmarks, func(l timeline.Landmark) bool { return isAt(f, l) })
	if at < 0 {
		return nil
	}
	e := &evidence{Sample: t.timeline.Landmarks[at].Sample, Part: partTimeline}
	switch f.Cause {
	case findings.CauseFragmentation, findings.CauseCache, findings.CausePrivatePools:
		e.Line, e.Part = report.CauseCached, partMap
	case findings.CauseOutside:
		e.Line = report.CauseOutside
	}
	return e
}

// selectHighest selects whole origins, at the moment when they held the most. It opens the largest life then.
func (t *track) selectHighest(e *evidence, name string, wanted func(timeline.Life) bool) {
	sample, bytes := t.timeline.HighestOf(t.lives, wanted)
	if bytes > 0 {
		e.Sample = sample
		t.selectOrigins(e, name, wanted)
	}
}

func (t *track) selectLeaked(e *evidence, leak *findings.NeverFreed) {
	sites := map[callsite.Site]bool{}
	for _, s := range leak.Sites {
		sites[s.Site] = true
	}
	e.Sample, _ = t.landmark(replay.AtExit)
	t.selectOrigins(e, "what was never freed", func(l timeline.Life) bool {
		o := t.origins[l.Origin]
		return sites[o.Site] && o.Library == callsite.NoLibrary && l.Allocator == event.AllocatorNone && l.Kind != event.Graph
	})
}

func (t *track) selectOrigins(e *evidence, name string, wanted func(timeline.Life) bool) {
	held := map[int]int64{}
	for _, l := range t.lives {
		if !wanted(l) {
			continue
		}
		if _, seen := held[l.Origin]; !seen {
			held[l.Origin], e.Origins = 0, append(e.Origins, l.Origin)
		}
		if l.First <= e.Sample && e.Sample < l.End {
			held[l.Origin] += l.Bytes
			e.bytes += l.Bytes
		}
	}
	for i, l := range t.lives {
		live := l.First <= e.Sample && e.Sample < l.End
		if live && held[l.Origin] > 0 && (e.Life == nil || held[l.Origin] > held[t.lives[*e.Life].Origin]) {
			e.Life = &i
		}
	}
	e.Name = name
}

// selectVictim goes back to when a fault's buffer was live, because a fault may be found at its free, or after.
func (t *track) selectVictim(e *evidence, f *findings.Fault) {
	e.Life = t.victimOf(f)
	if e.Life == nil {
		e.Name, e.Note = f.AllocatedAt.Label, "That buffer wasn’t live at any moment that was kept."
		return
	}
	victim := t.lives[*e.Life]
	e.Sample, e.Part = max(min(e.Sample, victim.End-1), victim.First), partBuffers
	for e.Sample > victim.First && !t.Listed[e.Sample] {
		e.Sample--
	}
	for e.Sample < victim.End-1 && !t.Listed[e.Sample] {
		e.Sample++
	}
	if f.Writes() {
		t.Faults = append(t.Faults, faultOf(f, *e.Life))
	}
}

func (t *track) victimOf(f *findings.Fault) (life *int) {
	for i, l := range t.lives {
		if l.ID == f.ID && l.Bytes == f.Bytes && l.Born <= f.Seq && !l.IsTensor() && (life == nil || l.Born > t.lives[*life].Born) {
			life = &i
		}
	}
	return life
}

// fault is a write outside a life. First and Last are offsets from its start.
type fault struct {
	Life        int
	First, Last int64
	// Written is the first few bytes in hex, with ".." for one that is unchanged.
	Written []string
}

func faultOf(f *findings.Fault, life int) fault {
	out := fault{Life: life, First: f.First, Last: f.Last}
	for pair := range slices.Chunk([]byte(f.Written), 2) {
		out.Written = append(out.Written, string(pair))
	}
	return out
}
