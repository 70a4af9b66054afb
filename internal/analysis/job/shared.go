package job

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/report"
)

// identity is what several ranks' findings have in common, if they are to be said once.
type identity struct {
	evidence reflect.Type
	cause    findings.Cause
	fatal    bool
	site     callsite.Site
	// pid keeps apart those of processes that have no rank.
	pid int
}

func identityOf(f findings.Finding) identity {
	id := identity{evidence: reflect.TypeOf(f.Evidence), cause: f.Cause, fatal: f.Fatal}
	if f.Place != nil && !f.Fatal { // ranks that are alike run out at different lines
		id.site = f.Place.Site
	}
	if f.Rank == nil && f.Kind != findings.KindNoGPUWork {
		id.pid = f.PID
	}
	return id
}

// shared is the finding that stands for others: the earliest failure, or else the largest.
type shared struct {
	findings.Finding
	file      int
	unixNanos int64
	ranks     []int64
}

// mostFindings bounds the different ones, each of which keeps its capture's ledgers in memory.
const mostFindings = 64

func (b *Builder) addFinding(file int, r *report.Report, f findings.Finding) {
	id, next := identityOf(f), shared{Finding: f, file: file, unixNanos: failedAt(r, f)}
	old := b.found[id]
	if old == nil && len(b.found) >= mostFindings && !f.Fatal && !b.lacks(f.Kind) {
		return
	}
	if old == nil {
		old = &next
		b.found[id] = old
	} else if next.compare(old) < 0 {
		next.ranks = old.ranks
		*old = next
	}
	if f.Rank != nil {
		old.ranks = append(old.ranks, *f.Rank)
	}
}

// lacks reports whether a kind has no finding yet. The first always has room, so that every gate still sees what it asks for.
func (b *Builder) lacks(kind findings.Kind) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(b.found)), func(s *shared) bool { return s.Kind == kind })
}

func failedAt(r *report.Report, f findings.Finding) int64 {
	for _, p := range r.Run.Processes {
		for _, failure := range p.Failures {
			if f.Fatal && p.PID == f.PID && p.Placement.Rank == f.Rank && failure.Moment.Seq == f.Seq {
				return r.Run.UnixNanos(failure.Moment.Time)
			}
		}
	}
	return 0
}

func (s *shared) compare(other *shared) int {
	figure := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	notFatal := func(s *shared) int { return map[bool]int{false: 1}[s.Fatal] }
	return cmp.Or(notFatal(s)-notFatal(other), cmp.Compare(s.unixNanos, other.unixNanos), cmp.Compare(figure(other.Bytes), figure(s.Bytes)),
		cmp.Compare(figure(s.Rank), figure(other.Rank)), cmp.Compare(s.PID, other.PID), cmp.Compare(s.Seq, other.Seq))
}

// Files lists the captures whose findings stand for others', up to some number.
func (b *Builder) Files(most int) (files []int) {
	for _, s := range slices.SortedFunc(maps.Values(b.found), (*shared).compare) {
		if len(files) < most && !slices.Contains(files, s.file) {
			files = append(files, s.file)
		}
	}
	return files
}

// Revise takes a second report of one of those, which was made with more care.
func (b *Builder) Revise(file int, r *report.Report) {
	for id, s := range b.found {
		if s.file != file {
			continue
		}
		at := slices.IndexFunc(r.Findings, func(f findings.Finding) bool { return identityOf(f) == id && f.PID == s.PID })
		if at < 0 {
			delete(b.found, id)
		} else {
			s.Finding = r.Findings[at]
		}
	}
}

func (b *Builder) findings(ranks []*Rank) (all []findings.Finding) {
	for _, s := range slices.SortedFunc(maps.Values(b.found), (*shared).compare) {
		f := s.Finding
		if f.Kind == findings.KindNoGPUWork && len(b.uses) > 0 {
			continue // a rank may only direct the others
		}
		f.Ranks, f.First = slices.Compact(slices.Sorted(slices.Values(s.ranks))), f.Fatal && f.Rank != nil && len(all) == 0
		if idle, isIdle := f.Evidence.(*findings.IdleContext); isIdle {
			f.Evidence = withOwner(*idle, ranks)
		}
		all = append(all, f)
	}
	return all
}

func withOwner(idle findings.IdleContext, ranks []*Rank) *findings.IdleContext {
	if at := slices.IndexFunc(ranks, func(r *Rank) bool { return r.UUID == idle.UUID && r.UUID != "" }); at >= 0 {
		idle.Owner = &ranks[at].Number
	}
	return &idle
}
