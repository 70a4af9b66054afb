package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Profile divides one ledger among call stacks and hidden costs.
type Profile struct {
	PID, Index int
	// Shares' LiveBytes are never negative, and sum to the ledger's known lines and an allocator's spilled segments.
	Shares []Share
}

// Share is the memory from one origin, or, with no Place, what is left of its cause.
type Share struct {
	Origin
	// Count and Bytes are the whole run's.
	Count, Bytes         int64
	LiveCount, LiveBytes int64
	// UnchargedBytes is live, but no part of the ledger.
	UnchargedBytes int64
	// Use is nil unless it is live tensors'. An origin has a share for each of their uses, and the first has the run's figures.
	Use *roles.Use
}

// Profiles divides each ledger of a run that was replayed with WatchFor(at).
func Profiles(run *replay.Run, at string) (profiles []Profile) {
	for _, p := range run.Processes {
		for _, a := range p.Devices() {
			if m, ok := p.MomentAt(a, at); ok {
				profiles = append(profiles, Profile{p.PID, a.Index(), sharesOf(p, a, NewEntry(p, a, m))})
			}
		}
	}
	return profiles
}

func sharesOf(p *replay.Process, a *ledger.Account, e Entry) (shares []Share) {
	live, rounding := map[ledger.SiteKey][]Share{}, &roles.Use{Role: roles.Other, Module: roles.Rounding}
	add := func(key ledger.SiteKey, use *roles.Use, count, bytes int64) {
		at := slices.IndexFunc(live[key], func(s Share) bool { return s.Use == use })
		if at < 0 {
			at, live[key] = len(live[key]), append(live[key], Share{Use: use})
		}
		live[key][at].LiveCount += count
		live[key][at].LiveBytes += bytes
	}
	for _, b := range e.Buffers {
		add(b.SiteKey(), b.Use, 1, b.RequestedBytes())
		if b.SlackBytes > 0 {
			add(b.SiteKey(), rounding, 0, int64(b.SlackBytes))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(a.Sites)) {
		o, now := OriginOf(p, a, key), live[key]
		if now == nil {
			now = make([]Share, 1)
		}
		if o.Cause != "" {
			now[0].Count, now[0].Bytes = a.Sites[key].Count, a.Sites[key].Bytes
			for _, s := range now {
				s.Origin = o
				shares = append(shares, s)
			}
		} else if !o.Segment && now[0].LiveBytes > 0 {
			o.Cause = o.Kind.String()
			shares = append(shares, Share{Origin: o, UnchargedBytes: now[0].LiveBytes})
		}
	}
	lines := e.Lines
	if t := e.Tensors; t != nil {
		m := e.Moment
		m.Buffers += t.SpilledBytes // which of the tensors lie there isn't followed
		lines = SplitBuffers(lines, m, t.LiveBytes+t.CachedBytes)
	}
	var rests []Share
	for _, line := range lines {
		if line.Bytes != nil {
			rests = append(rests, Share{Origin: Origin{Cause: line.Name}, LiveBytes: restOf(line, shares)})
		}
	}
	return append(shares, netted(rests)...)
}

// restOf returns what shares leave of a line. If they are more than it, as when
// a segment wasn't known for one, none of them can be trusted, and the line stays whole.
func restOf(line Line, shares []Share) int64 {
	rest := *line.Bytes
	for _, s := range shares {
		if s.Cause == line.Name {
			rest -= s.LiveBytes
		}
	}
	if rest >= 0 {
		return rest
	}
	for i := range shares {
		if shares[i].Cause == line.Name {
			shares[i].LiveCount, shares[i].LiveBytes = 0, 0
		}
	}
	return *line.Bytes
}

// netted joins each negative line to the largest, and names both: a profile's total is a sum of magnitudes.
func netted(rests []Share) []Share {
	for {
		slices.SortStableFunc(rests, func(a, b Share) int { return cmp.Compare(b.LiveBytes, a.LiveBytes) })
		last := len(rests) - 1
		if last < 1 || rests[last].LiveBytes >= 0 {
			return slices.DeleteFunc(rests, func(s Share) bool { return s.LiveBytes <= 0 })
		}
		rests[0].Cause += " + " + rests[last].Cause
		rests[0].LiveBytes += rests[last].LiveBytes
		rests = rests[:last]
	}
}
