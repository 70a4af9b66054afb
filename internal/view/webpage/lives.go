package webpage

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
)

// lives holds buffers and tensors, in order of address. There may be millions, so their numbers aren't in the JSON,
// which is slow to parse, but At bytes after it.
type lives struct {
	Count, At int
	Origins   []origin
	// columns holds varints: the deltas of every address, first sample and birth, then for how many
	// samples each lives, its size, and its index in Origins.
	columns []byte
	// unlisted counts the origins whose stacks are left out.
	unlisted int64
}

type origin struct {
	Label, Owner, Kind, Cause string
	Segment                   bool
	// Role and Module are a tensor's, and Holders keep some tensors from its stack, which have Shapes.
	Role, Module    string
	Holders, Shapes []string `json:",omitempty"`
	// Stack is the whole of it, and Brief the frames that matter most. Both are outermost first.
	Stack, Brief []int
}

func livesOf(c *timeline.Process, all []timeline.Life, origins []report.Origin, shared *frames) (out lives) {
	var addresses, firsts, births, samples, sizes, indexes []int64
	for _, l := range all {
		addresses, firsts, births = append(addresses, addressOf(l.Address)), append(firsts, int64(l.First)), append(births, micros(c.Since(l.Time)))
		samples, sizes, indexes = append(samples, int64(l.End-l.First)), append(sizes, l.Bytes), append(indexes, int64(l.Origin))
	}
	out.Count = len(all)
	for _, column := range [][]int64{deltasOf(addresses), deltasOf(firsts), deltasOf(births), samples, sizes, indexes} {
		for _, number := range column {
			out.columns = binary.AppendVarint(out.columns, number)
		}
	}
	out.Origins = make([]origin, len(origins))
	for _, i := range largestFirst(all, len(origins)) {
		var stack []callsite.Frame
		if shared.listed < maxListedFrames {
			stack = origins[i].Frames()
			shared.listed += len(stack)
		} else {
			out.unlisted++
		}
		out.Origins[i] = originOf(origins[i], stack, shared)
	}
	return out
}

// maxListedFrames keeps a page within what a browser opens. Past it, an origin has only its call site.
const maxListedFrames = 2_000_000

// largestFirst orders origins' indexes by the bytes of their lives.
func largestFirst(all []timeline.Life, origins int) []int {
	order, bytes := make([]int, origins), make([]int64, origins)
	for i := range order {
		order[i] = i
	}
	for _, l := range all {
		bytes[l.Origin] += l.Bytes
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(bytes[b], bytes[a]) })
	return order
}

// addressOf gives none in place of one that JavaScript would round.
func addressOf(address uint64) int64 {
	if address >= 1<<53 {
		return 0
	}
	return int64(address)
}

// originOf keeps in brief the user's own frames, and then the library call that they came to.
func originOf(o report.Origin, stack []callsite.Frame, shared *frames) origin {
	out := origin{Label: o.Label, Owner: o.Library.String(), Kind: o.Kind.String(), Cause: o.Cause, Segment: o.Segment}
	lead := slices.Index(stack, o.Lead)
	innermostPython := slices.IndexFunc(stack, func(f callsite.Frame) bool { return f.Python })
	for i, f := range slices.Backward(stack) {
		described := shared.describe(f)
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
	if out.Owner != "" && !o.Segment && o.Cause != report.CauseTensors {
		out.Brief = append(out.Brief, shared.number(frame{Text: out.Owner, Library: true}))
	}
	return out
}
