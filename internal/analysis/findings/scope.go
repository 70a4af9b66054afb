package findings

import (
	"maps"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Scope is one process's account, with what several checks need of it.
type Scope struct {
	*replay.Process
	Run     *replay.Run
	Account *ledger.Account

	// sites are the program's own. trends holds those whose memory survives their iterations, whether or not that
	// matters, and growths groups those.
	sites   []ledger.SiteKey
	trends  []trend
	growths []*SteadyGrowth
	atPeak  replay.Buffers

	jaxArrays int64
}

func newScope(run *replay.Run, p *replay.Process, a *ledger.Account) *Scope {
	s := &Scope{Process: p, Run: run, Account: a, sites: ownSites(p, a)}
	if a.Ordinal != event.NoDevice {
		s.trends = s.findTrends()
		s.growths = s.groupTrends()
	}
	return s
}

// scopesOf includes the account of what has no device.
func scopesOf(run *replay.Run, p *replay.Process) (scopes []*Scope) {
	for _, ordinal := range slices.Sorted(maps.Keys(p.Accounts)) {
		scopes = append(scopes, newScope(run, p, p.Accounts[ordinal]))
	}
	return scopes
}

func (s *Scope) tensorPeak() int64 { return s.TensorPeakOf(s.Account).TensorBytes }

// atTensorPeak lists what was live then, or nothing if there never were tensors.
func (s *Scope) atTensorPeak() replay.Buffers {
	if s.atPeak == nil && s.tensorPeak() > 0 {
		s.atPeak = s.BuffersAt(s.Account, s.TensorPeakOf(s.Account))
	}
	return s.atPeak
}

// siteOf never returns nil, even for a damaged checkpoint's buffer.
func (s *Scope) siteOf(b replay.Buffer) *ledger.Site {
	if site := s.Account.Sites[b.SiteKey()]; site != nil {
		return site
	}
	return &ledger.Site{}
}

// ran reports whether anything was allocated from within a Python file.
func (s *Scope) ran(file string) bool {
	for _, f := range s.PythonFrames {
		if strings.Contains(f.File, file) {
			return true
		}
	}
	return false
}

// ranFunction is the same for a Python function.
func (s *Scope) ranFunction(name string) bool {
	for _, f := range s.PythonFrames {
		if f.Function == name {
			return true
		}
	}
	return false
}

// passesThrough reports whether a stack has a Python frame whose "file:function" contains some text.
func (s *Scope) passesThrough(stack uint32, text string) bool {
	for id := range s.StackOf(stack).Python() {
		if f := s.PythonFrames[id]; strings.Contains(f.File+":"+f.Function, text) {
			return true
		}
	}
	return false
}

// ownSites lists the sites that stand for the program's own data: tensors, and not the segments that hold them.
func ownSites(p *replay.Process, a *ledger.Account) (keys []ledger.SiteKey) {
	hasTensors := p.TensorPeakOf(a).TensorBytes > 0
	for _, key := range slices.Sorted(maps.Keys(a.Sites)) {
		s, kind := a.Sites[key], key.Kind()
		segments := hasTensors && s.Allocator != event.AllocatorNone && kind != event.Suballocated
		if kind != event.Graph && kind != event.Uncommitted && len(s.Rises) > 0 && !segments {
			keys = append(keys, key)
		}
	}
	return keys
}
