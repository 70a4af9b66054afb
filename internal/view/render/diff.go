package render

import (
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Diff writes what changed. With all, no list is cut short.
func Diff(style Style, d report.Diff, all bool) []byte {
	p := page{Style: style}
	row := func(c report.Change) {
		change := p.sizeCell(nil)
		if bytes := c.Bytes(); bytes != nil {
			change = p.paint(map[bool]string{true: red, false: green}[*bytes > 0], p.signed(*bytes))
		}
		p.row(fmt.Sprintf("%s %s %s  ", p.sizeCell(c.Old), p.sizeCell(c.New), change), c.Name)
	}
	titles := fmt.Sprintf("%s %s %s  ", p.sizeColumn("OLD"), p.sizeColumn("NEW"), p.sizeColumn("CHANGE"))
	p.linef("%s", p.paint(faint, titles+"CAUSE, "+escape.Terminal(momentName(d.At, false))))
	for _, c := range d.Lines {
		if bytes := c.Bytes(); bytes == nil || *bytes != 0 {
			row(c)
		}
	}
	row(d.Total)
	if *d.Tensors.Old+*d.Tensors.New > 0 {
		row(d.Tensors)
	}
	changed := slices.DeleteFunc(slices.Clone(d.Roles), func(c report.Change) bool { return *c.Bytes() == 0 })
	if slices.ContainsFunc(changed, func(c report.Change) bool { return c.Name != roles.Other.Key() }) {
		p.linef("\n%s", p.paint(faint, titles+"ROLE"))
		for _, c := range changed {
			row(c)
		}
	}
	if len(d.Sites) > 0 {
		p.linef("\n%s", p.paint(faint, titles+"CALL SITE"))
	}
	for i, c := range d.Sites {
		if i == reportSites && !all {
			p.linef("and %s; --all lists them", size.Plural(len(d.Sites)-i, "more place"))
			break
		}
		row(c)
	}
	return p.Bytes()
}

// DiffJSON writes what changed.
func DiffJSON(d report.Diff) []byte {
	type changeJSON struct {
		Name   string `json:"name"`
		Old    *int64 `json:"old_bytes"`
		New    *int64 `json:"new_bytes"`
		Change *int64 `json:"change_bytes"`
	}
	document := func(c report.Change) changeJSON { return changeJSON{c.Name, c.Old, c.New, c.Bytes()} }
	var tensors *changeJSON
	if *d.Tensors.Old+*d.Tensors.New > 0 {
		tensors = new(document(d.Tensors))
	}
	return encode(map[string]any{
		"at": d.At, "total": document(d.Total), "tensor_peak": tensors, "ledger": each(d.Lines, document), "sites": each(d.Sites, document),
		"roles": each(d.Roles, document),
	})
}
