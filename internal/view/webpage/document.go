package webpage

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// document is what assets/document.d.ts describes. It is no stored format: a page carries its own reader.
type document struct {
	Command, Traced string
	PageBytes       int64
	Findings        []finding
	Warnings        []string
	Frames          []frame
	Tracks          []*track
	Overview        overview
	// Opening is a row of the overview. It is nil if the page opens on all of them, or there is none.
	Opening *int
}

func documentOf(r *words.Report, processes []timeline.Process, outlines []Outline) document {
	d := document{Command: escape.Terminal(strings.Join(r.Info.Command, " ")), Traced: render.Traced(r), PageBytes: stackpool.PageBytes, Warnings: r.Warnings}
	shared := newFrames()
	for i := range processes {
		for _, t := range processes[i].Timelines {
			d.Tracks = append(d.Tracks, trackOf(&processes[i], t, r, shared))
		}
	}
	d.Frames, d.Overview = shared.all, overviewOf(d.Tracks, outlines)
	if r.Job != nil {
		d.Overview.Summary = strings.Join(append([]string{d.Overview.Summary}, words.JobNotes(r.Job)...), " ")
	}
	addSettings(r.Run, d.Tracks)
	for _, f := range r.Findings {
		found := findingOf(f, d.Overview.Rows)
		if found.Fatal && found.Evidence != nil {
			d.Overview.Rows[found.Evidence.Row].Failed = true
		}
		d.Findings = append(d.Findings, found)
	}
	if !d.Overview.Ranked || len(d.Overview.Rows) == 1 {
		d.open(r.At)
	}
	return d
}

// open chooses the first fatal failure if one is asked for, and otherwise the highest track that has the moment.
func (d *document) open(at string) {
	fatal := slices.IndexFunc(d.Findings, func(f finding) bool { return f.Fatal && f.Evidence != nil })
	if at == replay.AtOOM && fatal >= 0 {
		e := d.Findings[fatal].Evidence
		d.Opening = &e.Row
		if t := d.Overview.Rows[e.Row].track; t != nil {
			t.Opening = e.Sample
		}
		return
	}
	var highest int64
	for i, row := range d.Overview.Rows {
		if row.track == nil {
			continue
		}
		_, found := row.track.landmark(at)
		if peak := row.track.timeline.PeakBytes; found && (d.Opening == nil || peak > highest) {
			d.Opening, highest = &i, peak
		}
	}
	if d.Opening == nil && len(d.Overview.Rows) == 1 {
		d.Opening = new(0)
	}
}
