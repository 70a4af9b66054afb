package webpage

import (
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
)

// ranges holds steps, phases, NVTX ranges and marks in columns, in that order. Each covers Samples samples from First.
type ranges struct {
	Names []rangeName
	// Lanes has each lane's title, which may be empty. Steps counts the ranges that are steps.
	Lanes               []string
	Steps               int
	Starts, Firsts      deltas
	Lengths, Numbers    []int64
	Name, Samples, Lane []int
}

// rangeName is a row of the table of marks. Use is nil for steps and phases, which the ledger doesn't sum.
type rangeName struct {
	Name  string
	Count int64
	// Numbered is false for a phase, whose numbers are its steps'.
	Numbered bool
	Use      *ledger.MarkUse
}

func rangesOf(p *timeline.Process, t *timeline.Timeline) (out ranges) {
	numbers, marked := map[string]int{}, map[string]*ledger.MarkUse{}
	for _, m := range t.Marks {
		marked[m.Name] = &m.MarkUse
	}
	name := func(text string, numbered bool) int {
		if _, known := numbers[text]; !known {
			numbers[text], out.Names = len(out.Names), append(out.Names, rangeName{Name: text, Numbered: numbered, Use: marked[text]})
		}
		return numbers[text]
	}
	var starts, firsts []int64
	add := func(title string, marks []history.Mark, numbered bool) {
		firstLane := len(out.Lanes)
		for i, lane := range lanesOf(marks) {
			if firstLane+lane == len(out.Lanes) {
				out.Lanes, title = append(out.Lanes, title), ""
			}
			m, first := marks[i], t.After(marks[i].Seq)
			starts, firsts = append(starts, micros(p.Since(m.Time))), append(firsts, int64(first))
			out.Lengths, out.Samples = append(out.Lengths, micros(time.Duration(m.End-m.Time))), append(out.Samples, t.After(m.EndSeq)-first)
			out.Name, out.Numbers, out.Lane = append(out.Name, name(m.Name, numbered)), append(out.Numbers, m.Number), append(out.Lane, firstLane+lane)
			named := &out.Names[numbers[m.Name]]
			named.Count++
			if numbered {
				named.Count = max(named.Count, m.Number)
			}
		}
	}
	add("steps", p.Steps, true)
	// As with --at, a mark wins over a phase of the same name. One that is named as steps are is already among them.
	add("phases", slices.DeleteFunc(slices.Clone(p.Phases), func(m history.Mark) bool { return marked[m.Name] != nil }), false)
	areSteps := marked[history.StepName] != nil && marked[history.StepName].Count > 1
	add("marks", slices.DeleteFunc(slices.Clone(p.Marks), func(m history.Mark) bool { return areSteps && m.Name == history.StepName }), true)
	for _, m := range t.Marks {
		named := name(m.Name, true)
		out.Names[named].Count = max(out.Names[named].Count, m.Count)
	}
	out.Steps, out.Starts, out.Firsts = len(p.Steps), deltasOf(starts), deltasOf(firsts)
	return out
}

// lanesOf puts each mark in the first lane where it overlaps no other.
func lanesOf(marks []history.Mark) (lanes []int) {
	var ends []int64
	for _, m := range marks {
		lane := slices.IndexFunc(ends, func(end int64) bool { return end <= m.Seq })
		if lane < 0 {
			lane, ends = len(ends), append(ends, 0)
		}
		lanes, ends[lane] = append(lanes, lane), m.EndSeq
	}
	return lanes
}
