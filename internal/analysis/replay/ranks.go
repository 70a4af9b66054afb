package replay

import (
	"math"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
)

// Ranks lists those of the processes that used a GPU, in order.
func (r *Run) Ranks() (all []int64) {
	for _, p := range r.Processes {
		if p.Placement.Rank != nil && len(p.Devices()) > 0 {
			all = append(all, *p.Placement.Rank)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// KeepRank moves the other ranks' processes to Others.
func (r *Run) KeepRank(rank int64) {
	all := r.Processes
	r.Processes = nil
	for _, p := range all {
		if own := p.Placement.Rank; own != nil && *own == rank {
			r.Processes = append(r.Processes, p)
		} else {
			r.Others = append(r.Others, p)
		}
	}
}

// Joined returns an Opener of one run that has the processes of several captures, of which some are missing.
func Joined(parts []Opener, missing int) Opener {
	return func(watch ledger.Watch) (*Run, error) {
		whole := &Run{Missing: missing, Reopen: Joined(parts, missing)}
		for _, open := range parts {
			part, err := open(watch)
			if err != nil {
				return nil, err
			}
			whole.Parts, whole.Processes = append(whole.Parts, part), append(whole.Processes, part.Processes...)
		}
		whole.Capture = whole.Parts[0].Capture
		return whole, nil
	}
}

// Strangers returns two parts of a joined run that can't be of one job: they have the same rank or, having none, ran at
// different times. It is for captures that don't name their job.
func (r *Run) Strangers() (first, second int, found bool) {
	// The first release kept its start only to the second.
	const slack = int64(time.Second)
	span := func(part *Run) (start, end int64) {
		start, end = math.MaxInt64, math.MinInt64
		for _, p := range part.Processes {
			start, end = min(start, part.UnixNanos(p.Start)), max(end, part.UnixNanos(p.Time))
		}
		if part.Info.BootNanos == 0 && len(part.Processes) > 0 {
			end += slack
		}
		return start, end
	}
	for i, a := range r.Parts {
		for k, b := range r.Parts[:i] {
			ours, theirs := a.Ranks(), b.Ranks()
			start, end := span(a)
			otherStart, otherEnd := span(b)
			apart := len(a.Processes) > 0 && len(b.Processes) > 0 && (end < otherStart || otherEnd < start)
			if slices.ContainsFunc(ours, func(n int64) bool { return slices.Contains(theirs, n) }) || apart && (len(ours) == 0 || len(theirs) == 0) {
				return k, i, true
			}
		}
	}
	return 0, 0, false
}

// UnixNanos turns an event's time into one that can be compared with another host's.
func (r *Run) UnixNanos(nanos int64) int64 {
	if r.Info.BootNanos != 0 || len(r.Processes) == 0 {
		return r.Info.BootNanos + nanos
	}
	return r.Info.Started.UnixNano() + nanos - r.Processes[0].Start
}
