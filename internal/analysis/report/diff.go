package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Diff compares two reports. Each side is summed over its processes and devices.
type Diff struct {
	At             string
	Total, Tensors Change
	Lines          []Change
	// Roles has each of them, if either side has tensors.
	Roles []Change
	// Sites holds those that changed, most first. Under PyTorch they are the tensors'.
	Sites []Change

	partial, snapshots bool
}

// Change is one figure on both sides. A nil figure is unknown.
type Change struct {
	Name     string
	Old, New *int64
}

// Bytes returns the growth, or nil if either side is unknown.
func (c Change) Bytes() *int64 {
	if c.Old == nil || c.New == nil {
		return nil
	}
	return new(*c.New - *c.Old)
}

// Compare says what changed between two reports at the same moment.
func Compare(before, after *Report) Diff {
	both := func(name string, figure func(Entry) *int64) Change {
		return Change{name, total(before, figure), total(after, figure)}
	}
	d := Diff{At: after.At, partial: before.Partial || after.Partial, Total: both("total", func(e Entry) *int64 { return e.DriverBytes })}
	d.snapshots = before.Run.Import != nil && after.Run.Import != nil
	d.Tensors = both("tensor peak", func(e Entry) *int64 {
		if e.Tensors == nil {
			return new(int64)
		}
		return &e.Tensors.PeakBytes
	})
	guarded := slices.ContainsFunc(slices.Concat(before.Entries, after.Entries), func(e Entry) bool { return e.Guard != nil })
	for _, line := range (lineSet{guarded: guarded, attached: before.Info.Attached || after.Info.Attached}).at(ledger.Moment{}) {
		d.Lines = append(d.Lines, both(line.Name, func(e Entry) *int64 {
			at := slices.IndexFunc(e.Lines, func(l Line) bool { return l.Name == line.Name })
			if at < 0 {
				return new(int64)
			}
			return e.Lines[at].Bytes
		}))
	}
	for role := range roles.Count {
		if *d.Tensors.Old+*d.Tensors.New == 0 {
			break
		}
		d.Roles = append(d.Roles, both(role.Key(), func(e Entry) *int64 {
			if e.Tensors == nil {
				return new(int64)
			}
			return &e.Tensors.Roles.Bytes[role]
		}))
	}
	d.Sites = compareSites(sitesByFunction(before), sitesByFunction(after))
	return d
}

func total(r *Report, figure func(Entry) *int64) *int64 {
	var sum int64
	for _, e := range r.Entries {
		n := figure(e)
		if n == nil {
			return nil
		}
		sum += *n
	}
	return &sum
}

// sitesByFunction sums a report's sites, within each function.
func sitesByFunction(r *Report) map[callsite.Site][]replay.SiteSum {
	functions := map[callsite.Site][]replay.SiteSum{}
	for _, e := range r.Entries {
		sites := e.Sites
		if e.Tensors != nil {
			sites = slices.Concat(e.Tensors.Sites, e.Tensors.Outside)
		}
		for _, s := range sites {
			key := s.Site
			key.Line = 0
			if at := slices.IndexFunc(functions[key], func(other replay.SiteSum) bool { return other.Site == s.Site }); at >= 0 {
				functions[key][at].Bytes += s.Bytes
			} else {
				functions[key] = append(functions[key], s)
			}
		}
	}
	return functions
}

// compareSites allows for edits that move lines: within a function, sites are
// paired in order if there are as many, and otherwise first by equal size and then by line.
func compareSites(before, after map[callsite.Site][]replay.SiteSum) (changes []Change) {
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.SortFunc(keys, func(a, b callsite.Site) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind))
	})
	byLine := func(a, b replay.SiteSum) int { return a.Lead.Line - b.Lead.Line }
	for _, key := range slices.Compact(keys) {
		old, now := slices.SortedFunc(slices.Values(before[key]), byLine), slices.SortedFunc(slices.Values(after[key]), byLine)
		inOrder := len(old) == len(now)
		for _, alike := range []func(a, b replay.SiteSum) bool{
			func(_, _ replay.SiteSum) bool { return inOrder },
			func(a, b replay.SiteSum) bool { return a.Bytes == b.Bytes },
			func(a, b replay.SiteSum) bool { return a.Site == b.Site },
		} {
			now = slices.DeleteFunc(now, func(s replay.SiteSum) bool {
				at := slices.IndexFunc(old, func(o replay.SiteSum) bool { return alike(o, s) })
				if at >= 0 {
					changes = append(changes, Change{s.Label, new(old[at].Bytes), &s.Bytes})
					old = slices.Delete(old, at, at+1)
				}
				return at >= 0
			})
		}
		for _, s := range now {
			changes = append(changes, Change{s.Label, new(int64), &s.Bytes})
		}
		for _, s := range old {
			changes = append(changes, Change{s.Label, &s.Bytes, new(int64)})
		}
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return *c.Bytes() == 0 })
	magnitude := func(c Change) int64 { return max(*c.Bytes(), -*c.Bytes()) }
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(magnitude(b), magnitude(a)) })
	return changes
}
