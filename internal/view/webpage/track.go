package webpage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// track is one process on one device. Times are microseconds since the process's first event.
type track struct {
	// CapacityBytes and PeakBytes are nil if unknown.
	CapacityBytes, PeakBytes *int64
	EndTime                  int64
	// Thinned counts samples, and Opening is the one that is shown first.
	Thinned, Opening int

	Times, Totals, Managed, StackLimits deltas
	Listed, Measured                    []bool
	Causes, Roles                       []series
	// Sites are the call sites that held the most, largest first.
	Sites     []string
	Landmarks []landmark
	Free      free

	Ranges   ranges
	Lives    lives
	Faults   []fault
	Holders  *holders
	Settings *settings
	// Caveats are about the timeline, and Notes about the run.
	Caveats, Notes []string

	process  *timeline.Process
	timeline *timeline.Timeline
	// These are in the order of Lives.
	lives   []timeline.Life
	origins []report.Origin
}

// deltas holds each number of a column as its difference from the last, which packs far smaller.
type deltas []int64

func deltasOf(column []int64) deltas {
	for i := len(column) - 1; i > 0; i-- {
		column[i] -= column[i-1]
	}
	return column
}

type series struct {
	Name string
	// Detail is the ledger's own, for a line that the page has no words for.
	Detail string
	// Bytes is empty if it is unknown.
	Bytes deltas
}

// free describes the segments' free blocks at each sample.
type free struct{ Blocks, Bytes, LargestAddress, LargestBytes deltas }

func freeOf(all []allocator.Free) free {
	var blocks, bytes, addresses, largest []int64
	for _, f := range all {
		blocks, bytes = append(blocks, f.Blocks), append(bytes, f.Bytes)
		addresses, largest = append(addresses, addressOf(f.LargestAddress)), append(largest, f.LargestBytes)
	}
	return free{deltasOf(blocks), deltasOf(bytes), deltasOf(addresses), deltasOf(largest)}
}

// chartedSites is as many as the theme has colours for.
const chartedSites = 6

func micros(d time.Duration) int64 { return d.Microseconds() }

func trackOf(p *timeline.Process, t *timeline.Timeline, r *words.Report, shared *frames) *track {
	out := &track{
		CapacityBytes: t.Device.TotalBytes, PeakBytes: t.DriverBytes, EndTime: micros(p.Since(p.End)), Thinned: t.Thinned,
		Landmarks: landmarksOf(p, t, r.Findings), Ranges: rangesOf(p, t), Holders: holdersOf(t),
		Caveats: caveats(p, t), Notes: slices.Concat(words.Notes(t.Entry), render.Activity(render.Style{}, t.Entry)),
		process: p, timeline: t,
	}
	out.addSamples()
	out.addLives(shared)
	for _, at := range []string{replay.AtPeak, r.At} {
		if sample, found := out.landmark(at); found {
			out.Opening = sample
		}
	}
	return out
}

func (t *track) addSamples() {
	var times, totals, managed, limits []int64
	var latest int64
	for _, s := range t.timeline.Samples {
		latest = max(latest, micros(t.process.Since(s.Time))) // threads' events may be a little out of order
		times, totals, managed, limits = append(times, latest), append(totals, s.Total()), append(managed, s.ManagedBytes), append(limits, s.StackLimit)
		t.Listed, t.Measured = append(t.Listed, s.Listed), append(t.Measured, s.Measured)
	}
	t.Times, t.Totals, t.Managed, t.StackLimits = deltasOf(times), deltasOf(totals), deltasOf(managed), deltasOf(limits)
	details := map[string]string{}
	for _, line := range t.timeline.Lines {
		details[line.Name] = words.Detail(t.timeline.Entry, line)
	}
	t.Causes = seriesOf(t.timeline.Series, details)
}

func (t *track) addLives(shared *frames) {
	t.lives, t.origins = t.timeline.Lives()
	for _, site := range t.timeline.LargestPlaces(t.lives, t.origins, chartedSites) {
		t.Sites = append(t.Sites, site.Name)
	}
	t.Roles, t.Free = seriesOf(t.timeline.Roles(t.lives), nil), freeOf(t.timeline.FreeBlocks(t.lives))
	slices.SortFunc(t.lives, func(a, b timeline.Life) int {
		return cmp.Or(cmp.Compare(addressOf(a.Address), addressOf(b.Address)), cmp.Compare(a.Born, b.Born))
	})
	t.Lives = livesOf(t.process, t.lives, t.origins, shared)
	holders, shapes := holdersByStack(t.timeline)
	for _, l := range t.lives {
		if o := &t.Lives.Origins[l.Origin]; l.Use != nil && o.Role == "" {
			o.Role, o.Module, o.Holders, o.Shapes = l.Use.Role.String(), l.Use.Module, holders[l.Stack], shapes[l.Stack]
		}
	}
	if n := t.Lives.unlisted; n > 0 {
		t.Caveats = append(t.Caveats, fmt.Sprintf("For the smallest %s it gives only the call site. The pprof format has every frame.", size.Plural(n, "stack")))
	}
}

// sampleAt returns the state as it stood just before an event.
func (t *track) sampleAt(seq int64) int { return max(t.timeline.After(seq)-1, 0) }

func seriesOf(all []timeline.Series, details map[string]string) (out []series) {
	for _, s := range all {
		out = append(out, series{s.Name, details[s.Name], deltasOf(slices.Clone(s.Bytes))})
	}
	return out
}

func caveats(p *timeline.Process, t *timeline.Timeline) (all []string) {
	if t.Thinned > 0 {
		all = append(all, "The capture was thinned: of its first part, only the named moments are left. A larger --max-size keeps more.")
	}
	if t.Sampled {
		all = append(all, fmt.Sprintf("Of %s, this shows the highest, lowest and longest of each stretch.", size.Plural(t.States, "state")))
	}
	if p.OmittedMarks > 0 {
		all = append(all, fmt.Sprintf("It leaves out the briefest %s.", size.Plural(p.OmittedMarks, "mark")))
	}
	if len(p.Steps) > 0 && p.Steps[0].Number > 1 {
		all = append(all, fmt.Sprintf("Steps are numbered only from step %s.", size.Count(p.Steps[0].Number)))
	}
	return all
}
