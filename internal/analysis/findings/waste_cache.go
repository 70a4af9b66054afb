package findings

import (
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

const leastCacheBytes = 512 * size.MiB

// ExcessCache is an allocator that reserved far more than its tensors ever took.
type ExcessCache struct {
	ReservedBytes, PeakBytes int64
	// Growing is the place whose tensors are larger in nearly every iteration, so that the last one's blocks are too small.
	Growing *callsite.Place
	KVCache bool
}

func excessCache(s *Scope) []Finding {
	peak := s.PeakOf(s.Account)
	e := &ExcessCache{ReservedBytes: peak.TensorReservedBytes, PeakBytes: s.tensorPeak()}
	enough := func(bytes int64) bool { return bytes >= max(leastCacheBytes, e.PeakBytes/2) }
	// Before a late recording, tensors may have needed it all.
	if !enough(e.ReservedBytes-e.PeakBytes) || s.died() || s.BeganLate() || s.Account.HasArrays() {
		return nil
	}
	held := s.BuffersAt(s.Account, peak)
	private := held.Use().Cache(false).PrivateBytes
	excess := e.ReservedBytes - e.PeakBytes - private
	if !enough(excess) {
		return nil
	}
	s.findGrowingSizes(e)
	remedies, replayed := s.settingsAgainstCache(e)
	if !replayed && !expandable(held) {
		remedies = append(remedies, estimated(ExpandableSegments, nil, excess))
	}
	if e.KVCache {
		remedies = append(remedies, estimated(StaticCache, nil, excess))
	}
	if len(remedies) == 0 {
		remedies = append(remedies, estimated(EmptyCache, nil, excess))
	}
	return []Finding{{Seq: peak.Seq, Place: e.Growing, Bytes: &excess, Remedies: remedies, Evidence: e}}
}

func (s *Scope) findGrowingSizes(e *ExcessCache) {
	var most int64
	for _, key := range s.sites {
		site := s.Account.Sites[key]
		statement := s.StatementOf(site)
		if key.Kind() == event.Suballocated && statement != nil && site.Survival != nil && 2*site.Survival.Longer > statement.Visits && site.Bytes > most {
			most, e.Growing = site.Bytes, s.Place(key.Stack())
			e.KVCache = statement.Within == iterations.Generation || s.remakesKVCache(s.atTensorPeak())
		}
	}
}

func (s *Scope) remakesKVCache(held replay.Buffers) bool {
	return slices.ContainsFunc(held, func(b replay.Buffer) bool {
		survival := s.siteOf(b).Survival
		return b.IsTensor() && b.Use.Role == roles.KVCache && survival != nil && survival.Longer > 0
	})
}

// IdleCache is what an allocator kept from other processes, long after its tensors had gone.
type IdleCache struct {
	Bytes, TensorBytes int64
	Idle               time.Duration
}

// idleCache waits longer than Python takes to exit, since every program frees its tensors on the way.
func idleCache(s *Scope) []Finding {
	const leastIdle = 5 * time.Second
	m := s.ExitOf(s.Account)
	e := &IdleCache{TensorBytes: m.TensorBytes, Idle: time.Duration(m.Time - s.Account.TensorTime).Round(time.Second)}
	if s.Account.TensorTime == 0 || e.Idle <= leastIdle || m.TensorReservedBytes < leastCacheBytes {
		return nil
	}
	e.Bytes = s.BuffersAt(s.Account, m).WithoutArrays().Where(func(b replay.Buffer) bool { return b.IsSegment() || b.IsTensor() }).Use().Cache(false).ReleasableBytes
	if e.Bytes < max(leastCacheBytes, m.TensorBytes) {
		return nil
	}
	return []Finding{{Seq: m.Seq, Bytes: &e.Bytes, Remedies: []Remedy{measured(EmptyCache, nil, e.Bytes)}, Evidence: e}}
}
