package webpage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// track is one process on one device. Times are microseconds since the process's first event.
type track struct {
	PID, GPU        int
	Command, Device string
	// CapacityBytes and PeakBytes are nil if unknown.
	CapacityBytes, PeakBytes *int64
	EndTime                  int64
	Thinned                  int

	Times, Totals, Managed, StackLimits steps
	Listed, Measured                    []bool
	Causes, Places, Roles               []series
	Landmarks                           []named
	Free                                free

	Ranges ranges
	Marks  []ledger.NamedUse
	Lives  lives
	// Caveats are about the timeline, and Notes about the run.
	Caveats, Notes []string

	lives []timeline.Life // in the order of Lives
}

// steps holds each number of a column as its difference from the last, which packs far smaller.
type steps []int64

func stepsOf(column []int64) steps {
	for i := len(column) - 1; i > 0; i-- {
		column[i] -= column[i-1]
	}
	return column
}

type series struct {
	Name string
	// Detail is the ledger's own, for a line that the page has no words for.
	Detail string
	Bytes  steps
}

// free describes the segments' free blocks at each sample.
type free struct{ Blocks, Bytes, LargestAddress, LargestBytes steps }

func freeOf(all []allocator.Free) free {
	var blocks, bytes, addresses, largest []int64
	for _, f := range all {
		blocks, bytes = append(blocks, f.Blocks), append(bytes, f.Bytes)
		addresses, largest = append(addresses, addressOf(f.LargestAddress)), append(largest, f.LargestBytes)
	}
	return free{stepsOf(blocks), stepsOf(bytes), stepsOf(addresses), stepsOf(largest)}
}

type named struct {
	At, Name string
	Sample   int
	// NeededBytes and FreeBytes are a failure's, if known.
	NeededBytes, FreeBytes *int64
}

const chartedPlaces = 6

func micros(d time.Duration) int64 { return d.Microseconds() }

func trackOf(c *timeline.Process, t *timeline.Timeline, found []words.Finding, shared *frames) track {
	out := track{
		PID: t.PID, GPU: t.Index, Command: escape.Terminal(t.Command), Device: t.Device.Name, CapacityBytes: t.Device.TotalBytes, PeakBytes: t.DriverBytes,
		EndTime: micros(c.Since(c.End)), Thinned: t.Thinned, Ranges: rangesOf(c, t), Marks: t.Marks,
		Caveats: caveats(c, t), Notes: slices.Concat(words.Notes(t.Entry), render.Activity(render.Style{}, t.Entry)),
	}
	var times, totals, managed, limits []int64
	var latest int64
	for _, s := range t.Samples {
		latest = max(latest, micros(c.Since(s.Time))) // threads' events may be a little out of order
		times, totals, managed, limits = append(times, latest), append(totals, s.Total()), append(managed, s.ManagedBytes), append(limits, s.StackLimit)
		out.Listed, out.Measured = append(out.Listed, s.Listed), append(out.Measured, s.Measured)
	}
	out.Times, out.Totals, out.Managed, out.StackLimits = stepsOf(times), stepsOf(totals), stepsOf(managed), stepsOf(limits)
	all, origins := t.Lives()
	details := map[string]string{}
	for _, line := range t.Lines {
		details[line.Name] = words.Detail(t.Entry, line)
	}
	out.Causes, out.Places = seriesOf(t.Series, details), seriesOf(t.LargestPlaces(all, origins, chartedPlaces), nil)
	out.Roles = seriesOf(t.Roles(all), nil)
	out.Free = freeOf(t.FreeBlocks(all))
	slices.SortFunc(all, func(a, b timeline.Life) int {
		return cmp.Or(cmp.Compare(addressOf(a.Address), addressOf(b.Address)), cmp.Compare(a.Born, b.Born))
	})
	out.Lives, out.lives = livesOf(c, all, origins, shared), all
	if n := out.Lives.unlisted; n > 0 {
		out.Caveats = append(out.Caveats, fmt.Sprintf("For the smallest %s it gives only the call site. The pprof format has every frame.", size.Plural(n, "stack")))
	}
	for _, l := range t.Landmarks {
		n := named{At: l.At, Name: landmarkName(l.At), Sample: l.Sample}
		for _, f := range found {
			if explains(f, t, l) {
				n.NeededBytes, n.FreeBytes = f.Evidence.(*findings.OutOfMemory).NeededBytes, l.Failure.FreeBytes
			}
		}
		out.Landmarks = append(out.Landmarks, n)
	}
	slices.SortStableFunc(out.Landmarks, func(a, b named) int { return cmp.Compare(a.Sample, b.Sample) })
	return out
}

func seriesOf(all []timeline.Series, details map[string]string) (out []series) {
	for _, s := range all {
		out = append(out, series{s.Name, details[s.Name], stepsOf(slices.Clone(s.Bytes))})
	}
	return out
}

func caveats(c *timeline.Process, t *timeline.Timeline) (all []string) {
	if t.Thinned > 0 {
		all = append(all, "The capture was thinned: of its first part, only the named moments are left. A larger --max-size keeps more.")
	}
	if t.Sampled {
		all = append(all, fmt.Sprintf("Of %s, this shows the highest, lowest and longest of each stretch.", size.Plural(t.States, "state")))
	}
	if c.OmittedMarks > 0 {
		all = append(all, fmt.Sprintf("It leaves out the briefest %s.", size.Plural(c.OmittedMarks, "mark")))
	}
	return all
}

// ranges holds NVTX ranges and marks in columns. Each covers Samples samples from First.
type ranges struct {
	Names               []string
	Starts, Firsts      steps
	Lengths             []int64
	Name, Samples, Lane []int
}

func rangesOf(c *timeline.Process, t *timeline.Timeline) (out ranges) {
	var starts, firsts, laneEnds []int64
	numbers := map[string]int{}
	for _, m := range c.Marks {
		if _, known := numbers[m.Name]; !known {
			numbers[m.Name], out.Names = len(out.Names), append(out.Names, m.Name)
		}
		lane := slices.IndexFunc(laneEnds, func(end int64) bool { return end < m.Seq })
		if lane < 0 {
			lane, laneEnds = len(laneEnds), append(laneEnds, 0)
		}
		laneEnds[lane] = m.EndSeq
		first := t.After(m.Seq)
		starts, firsts = append(starts, micros(c.Since(m.Time))), append(firsts, int64(first))
		out.Lengths, out.Samples = append(out.Lengths, micros(time.Duration(m.End-m.Time))), append(out.Samples, t.After(m.EndSeq)-first)
		out.Name, out.Lane = append(out.Name, numbers[m.Name]), append(out.Lane, lane)
	}
	out.Starts, out.Firsts = stepsOf(starts), stepsOf(firsts)
	return out
}
