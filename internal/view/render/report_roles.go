package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// roles writes nothing for a program whose tensors are all of no known role.
func (p *page) roles(t *report.Tensors, modules int) {
	if t.Roles.Bytes[roles.Other] == t.LiveBytes {
		return
	}
	p.linef("\n  tensors, by role")
	parts := t.Roles.Parts()
	for _, role := range t.Roles.Largest() {
		if t.Roles.Bytes[role] < t.LiveBytes/1000 && modules != unlimited {
			break
		}
		var named []string
		for _, part := range parts {
			switch whole := t.Roles.Bytes[role]; {
			case part.Role != role || len(named) == modules:
			case part.Bytes == whole:
				named = append(named, part.Module)
			case part.Bytes >= whole/100 || modules == unlimited:
				named = append(named, part.Module+" "+p.size(&part.Bytes))
			}
		}
		p.list(fmt.Sprintf("    %-12s%s   ", role, p.sizeCell(&t.Roles.Bytes[role])), named)
	}
}

// list is like paragraph, but breaks lines only between items.
func (p *page) list(lead string, items []string) {
	line := ""
	for _, item := range items {
		if line != "" && len(lead)+len(line)+len(item)+len(", ,") > p.Width {
			p.row(lead, line+",")
			lead, line = strings.Repeat(" ", len(lead)), ""
		}
		line = strings.TrimPrefix(line+", "+item, ", ")
	}
	p.row(lead, line)
}

func (p *page) tensorHolders(h *report.Holders, limit int) {
	if h == nil || len(h.Paths) == 0 {
		return
	}
	p.linef("\n  tensors, by holder, %v in", h.Elapsed)
	for _, held := range h.Paths[:min(len(h.Paths), limit)] {
		shape := held.Shape
		if held.Varied {
			shape += " and others"
		}
		p.paragraph(fmt.Sprintf("    %s %7s  ", p.sizeCell(&held.Bytes), size.Count(held.Count)+"x"), held.Path+": "+shape)
	}
	if h.Unfinished {
		p.linef("    The search ran out of time, so some may be missing.")
	}
}

type moduleJSON struct {
	Name  string           `json:"name"`
	Bytes int64            `json:"bytes"`
	Roles map[string]int64 `json:"roles"`
}

func rolesDocument(sums *roles.Sums) map[string]int64 {
	document := map[string]int64{}
	for role := range roles.Count {
		document[role.Key()] = sums.Bytes[role]
	}
	return document
}

func modulesDocument(sums *roles.Sums) []moduleJSON {
	modules, positions := []moduleJSON{}, map[string]int{}
	for _, part := range sums.Parts() {
		at, seen := positions[part.Module]
		if !seen {
			at, modules = len(modules), append(modules, moduleJSON{Name: part.Module, Roles: map[string]int64{}})
			positions[part.Module] = at
		}
		modules[at].Bytes += part.Bytes
		modules[at].Roles[part.Role.Key()] = part.Bytes
	}
	slices.SortStableFunc(modules, func(a, b moduleJSON) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return modules
}

type holdersJSON struct {
	Seconds      float64       `json:"seconds"`
	SpentSeconds float64       `json:"spent_seconds"`
	Finished     bool          `json:"finished"`
	Paths        []holdingJSON `json:"paths"`
}

type holdingJSON struct {
	Holder string `json:"holder"`
	Shape  string `json:"shape"`
	Bytes  int64  `json:"bytes"`
	Count  int64  `json:"count"`
}

func holdersDocument(h *report.Holders) *holdersJSON {
	if h == nil {
		return nil
	}
	return &holdersJSON{h.Elapsed.Seconds(), h.Spent.Seconds(), !h.Unfinished, each(h.Paths, func(held ledger.Holding) holdingJSON {
		return holdingJSON{held.Path, held.Shape, held.Bytes, held.Count}
	})}
}
