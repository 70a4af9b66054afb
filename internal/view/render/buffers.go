package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/view/words"
)

// Buffers writes every live buffer, largest first.
func Buffers(style Style, r *words.Report) []byte {
	p := page{Style: style}
	p.warnings(r.Warnings, "")
	if len(r.Entries) == 0 {
		p.linef("No process has used a GPU.")
	}
	for i, e := range r.Entries {
		if i > 0 {
			p.linef("")
		}
		cached := cachedIn(e)
		e.Buffers = withCache(e.Buffers, cached)
		p.paragraph("", fmt.Sprintf("%s %s: %s", size.Plural(len(e.Buffers), "buffer"), momentName(r.At, r.Live), words.Placed(e.Placement, e.PID, e.Index, e.Device.Name)))
		columns := "%s  %-14s  %-8s %9s  "
		if slices.ContainsFunc(e.Buffers, func(b replay.Buffer) bool { return b.Kind == event.Uncommitted }) {
			columns = "%s  %-14s  %-11s %9s  "
		}
		roleCell := func(string) string { return "" }
		if t := e.Tensors; t != nil && t.Roles.Bytes[roles.Other] != t.LiveBytes {
			roleCell = func(role string) string { return fmt.Sprintf("%-11s  ", role) }
		}
		if len(e.Buffers) > 0 {
			p.linef("%s", p.paint(faint, fmt.Sprintf(columns+"%sCALL SITE", p.sizeColumn("SIZE"), "ADDRESS", "KIND", "AGE", roleCell("ROLE"))))
		}
		p.inBatches(len(e.Buffers), func(p *page, row int) {
			b := e.Buffers[row]
			kind := b.Kind.String()
			if cached != nil && b.IsSegment() {
				kind = report.CauseCached
			}
			age := b.Age.Round(time.Millisecond)
			if age >= time.Minute {
				age = age.Round(time.Second)
			}
			role := ""
			if b.IsTensor() {
				role = b.Use.Role.String()
			}
			p.linef(columns+"%s%s", p.sizeCell(&b.Bytes), cmp.Or(addressOf(b), objectOf(b)), kind, age, roleCell(role), escape.Terminal(b.Place.Label))
		})
	}
	return p.Bytes()
}

// cachedIn returns each segment's unused bytes, or nil if the tensors aren't known.
func cachedIn(e report.Entry) map[*ledger.Buffer]int64 {
	if e.Tensors == nil {
		return nil
	}
	return e.Buffers.Use().Cached
}

// withCache puts what is unused of each segment in its place, so that no byte is listed twice.
func withCache(all replay.Buffers, cached map[*ledger.Buffer]int64) replay.Buffers {
	if cached == nil {
		return all
	}
	rows := make(replay.Buffers, 0, len(all))
	for _, b := range all {
		if bytes, isSegment := cached[b.Buffer]; isSegment {
			b.Buffer = new(*b.Buffer)
			b.Bytes = bytes
		}
		if b.Bytes > 0 || !b.IsSegment() {
			rows = append(rows, b)
		}
	}
	slices.SortStableFunc(rows, func(a, b replay.Buffer) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return rows
}

func addressOf(b replay.Buffer) string {
	if b.Address == 0 {
		return ""
	}
	return fmt.Sprintf("%#x", b.Address)
}

// objectOf stands in for an address, which an OpenCL object doesn't have.
func objectOf(b replay.Buffer) string {
	if b.Object == nil {
		return ""
	}
	return fmt.Sprintf("#%d, %s", b.Object.Number, size.Plural(int64(b.References), "ref"))
}

// BuffersJSON writes every live buffer. Addresses are strings, which JavaScript can't round.
func BuffersJSON(r *words.Report) []byte {
	type bufferJSON struct {
		PID        *int    `json:"pid"`
		Rank       *int64  `json:"rank,omitzero"`
		Device     int     `json:"device"`
		Address    *string `json:"address"`
		Bytes      int64   `json:"bytes"`
		Kind       string  `json:"kind"`
		Age        float64 `json:"age_seconds"`
		Site       string  `json:"site"`
		Number     int64   `json:"number,omitempty"`
		References int32   `json:"references,omitempty"`
		Cached     *int64  `json:"cached_bytes,omitzero"`
		Role       string  `json:"role,omitempty"`
		Module     string  `json:"module,omitempty"`
	}
	buffers := []bufferJSON{}
	for _, e := range r.Entries {
		cached := cachedIn(e)
		for _, b := range e.Buffers {
			var unused *int64
			if bytes, isSegment := cached[b.Buffer]; isSegment {
				unused = &bytes
			}
			document := bufferJSON{pidOrNull(e.PID), e.Rank, e.Index, orNull(addressOf(b)), b.Bytes, b.Kind.String(), b.Age.Seconds(), b.Place.Label, b.Number(), b.References, unused, "", ""}
			if b.IsTensor() {
				document.Role, document.Module = b.Use.Role.Key(), b.Use.Module
			}
			buffers = append(buffers, document)
		}
	}
	return encode(map[string]any{"at": r.At, "running": r.Live, "buffers": buffers, "warnings": append([]string{}, r.Warnings...)})
}
