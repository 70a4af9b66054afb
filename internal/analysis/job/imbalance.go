package job

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Imbalance is a rank that holds much more than those that do the same work.
type Imbalance struct {
	// PeerBytes is the median rank's, of Peers that hold no more.
	ExcessBytes, PeerBytes int64
	Peers                  int
	// Source and Role each have the largest part of the excess. Their bytes are 0 if that isn't a third of it.
	Source                 Source
	Role                   roles.Role
	SourceBytes, RoleBytes int64
}

const leastExcess = 128 * size.MiB

func differ(a, b int64) bool { return 20*max(a-b, b-a) > max(a, b) }

// isSameWork is false for the stages of a pipeline, and for ranks that run different code.
func isSameWork(a, b *Rank) bool {
	unlike := func(role roles.Role) bool {
		return a.Roles[role] > 0 && b.Roles[role] > 0 && differ(a.Roles[role], b.Roles[role])
	}
	switch {
	case a.pipelined && b.pipelined && (unlike(roles.Activations) || unlike(roles.Weights)):
		return false
	case unlike(roles.Weights) && (unlike(roles.Optimizer) || a.weightsFrom == b.weightsFrom && differ(a.shares[a.weightsFrom], b.shares[a.weightsFrom])):
		return false
	case a.Outcome != Finished || b.Outcome != Finished: // each had its peak wherever it stopped
		return true
	}
	return 2*a.bytesUnknownTo(b) < a.siteBytes() || 2*b.bytesUnknownTo(a) < b.siteBytes() || min(a.siteBytes(), b.siteBytes()) == 0
}

func (r *Rank) siteBytes() int64 { return r.bytesUnknownTo(&Rank{}) }

// bytesUnknownTo sums the call sites at which another rank has nothing.
func (r *Rank) bytesUnknownTo(other *Rank) (bytes int64) {
	for source, n := range r.shares {
		if source.Line == "" && other.shares[source] == 0 {
			bytes += n
		}
	}
	return bytes
}

func stagesOf(ranks []*Rank) (stages [][]*Rank) {
	for _, r := range ranks {
		at := slices.IndexFunc(stages, func(stage []*Rank) bool { return isSameWork(stage[0], r) })
		if at < 0 {
			at, stages = len(stages), append(stages, nil)
		}
		stages[at] = append(stages[at], r)
	}
	return stages
}

// imbalances has a finding for each source of excess. A rank that was stopped before it had got far is nobody's peer.
func imbalances(stage []*Rank) (found []findings.Finding) {
	furthest := slices.MaxFunc(stage, func(a, b *Rank) int { return cmp.Compare(a.launches, b.launches) }).launches
	failed := slices.IndexFunc(stage, func(r *Rank) bool { return r.Outcome == OutOfMemory })
	if failed >= 0 {
		furthest = stage[failed].launches
	}
	peers := slices.DeleteFunc(slices.Clone(stage), func(r *Rank) bool {
		return r.Outcome != Finished && (2*r.launches < furthest || r.launches == 0 && r.Outcome != OutOfMemory && r.siteBytes() == 0)
	})
	if len(peers) < 2 {
		return nil
	}
	slices.SortStableFunc(peers, func(a, b *Rank) int { return cmp.Compare(b.HeldBytes, a.HeldBytes) })
	median := peers[len(peers)/2]
	over := slices.IndexFunc(peers, func(r *Rank) bool { return r.HeldBytes-median.HeldBytes < max(leastExcess, median.HeldBytes/10) })
	for _, r := range peers[:over] {
		e := compare(r, median)
		e.Peers = len(peers) - over
		at := slices.IndexFunc(found, func(f findings.Finding) bool { return f.Evidence.(*Imbalance).Source == e.Source })
		if at < 0 {
			at, found = len(found), append(found, findings.Finding{Kind: findings.KindImbalance, PID: r.PID, Rank: &r.Number, Bytes: &e.ExcessBytes, Place: e.place(), Evidence: e})
		}
		found[at].Ranks = append(found[at].Ranks, r.Number)
	}
	for _, f := range found {
		slices.Sort(f.Ranks)
	}
	return found
}

func compare(r, peer *Rank) *Imbalance {
	e, more := &Imbalance{ExcessBytes: r.HeldBytes - peer.HeldBytes, PeerBytes: peer.HeldBytes}, map[Source]int64{}
	for source, bytes := range r.shares {
		more[source] = bytes - peer.shares[source]
	}
	if source := largest(more); 3*more[source] >= e.ExcessBytes {
		e.Source, e.SourceBytes = source, min(more[source], e.ExcessBytes)
	}
	for role := range roles.Count {
		if bytes := r.Roles[role] - peer.Roles[role]; bytes > e.RoleBytes && 3*bytes >= e.ExcessBytes && role != roles.Other {
			e.Role, e.RoleBytes = role, min(bytes, e.ExcessBytes)
		}
	}
	return e
}

// place has no stack, since those aren't kept.
func (e *Imbalance) place() *callsite.Place {
	if e.SourceBytes == 0 || e.Source.Line != "" {
		return nil
	}
	return &callsite.Place{Site: e.Source.Site, Label: e.Source.String()}
}
