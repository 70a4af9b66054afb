package webpage

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gpumem/gpumem/internal/report"
)

// lives holds buffers and tensors, in order of address. There may be millions, so their numbers aren't in the JSON,
// which is slow to parse, but At bytes after it.
type lives struct {
	Count, At int
	Origins   []origin
	// columns holds varints: the steps of every address, first sample and birth, then for how many
	// samples each lives, its size, and its index in Origins.
	columns []byte
}

type origin struct {
	Label, Owner, Kind, Cause string
	Segment                   bool
	// Stack is the whole of it, and Brief the frames that matter most. Both are outermost first.
	Stack, Brief []int
}

func livesOf(c *report.Course, all []report.Life, origins []report.Origin, shared *frames) (out lives) {
	var addresses, firsts, births, samples, sizes, indexes []int64
	for _, l := range all {
		addresses, firsts, births = append(addresses, addressOf(l)), append(firsts, int64(l.First)), append(births, micros(c.Since(l.Time)))
		samples, sizes, indexes = append(samples, int64(l.End-l.First)), append(sizes, l.Bytes), append(indexes, int64(l.Origin))
	}
	out.Count = len(all)
	for _, column := range [][]int64{stepsOf(addresses), stepsOf(firsts), stepsOf(births), samples, sizes, indexes} {
		for _, number := range column {
			out.columns = binary.AppendVarint(out.columns, number)
		}
	}
	for _, o := range origins {
		out.Origins = append(out.Origins, originOf(o, shared))
	}
	return out
}

// addressOf gives none in place of one that JavaScript would round.
func addressOf(l report.Life) int64 {
	if l.Address >= 1<<53 {
		return 0
	}
	return int64(l.Address)
}

// originOf keeps in brief the user's own frames, and then the library call that they came to.
func originOf(o report.Origin, shared *frames) origin {
	out := origin{Label: o.Label, Owner: o.Owner, Kind: o.Kind.String(), Cause: o.Cause, Segment: o.Segment, Stack: []int{}}
	lead := slices.Index(o.Frames, o.Lead)
	innermostPython := slices.IndexFunc(o.Frames, func(f report.Frame) bool { return f.Python })
	for i, f := range slices.Backward(o.Frames) {
		described := frame{f.String(), cmp.Or(f.File, f.Module), f.Library}
		out.Stack = append(out.Stack, shared.number(described))
		if i == lead {
			described.Text, described.Library = o.Label, false
		}
		if !described.Library && f.Function != "_start" || i == innermostPython {
			out.Brief = append(out.Brief, shared.number(described))
		}
	}
	if lead < 0 {
		out.Brief = append(out.Brief, shared.number(frame{Text: o.Label}))
	}
	if o.Owner != "" && !o.Segment && o.Cause != report.CauseTensors {
		out.Brief = append(out.Brief, shared.number(frame{Text: o.Owner, Library: true}))
	}
	return out
}
