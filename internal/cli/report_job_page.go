package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/words"
)

// jobPage has a reader outline every rank, and returns what then writes the page. That reads a few ranks again, in full.
func jobPage(reader *jobReader, from source) func(*words.Report) (document, error) {
	const spans, mostWhole = 96, 8
	outlines := make([][]webpage.Outline, len(reader.files))
	reader.limits = &history.Limits{Spans: 2 * spans}
	reader.see = func(file int, r *report.Report, processes []timeline.Process) {
		described := words.Describe(r)
		for _, p := range processes {
			if len(p.Timelines) > 0 {
				outlines[file] = append(outlines[file], outlineOf(described, p, spans, from))
			}
		}
	}
	return func(described *words.Report) (document, error) {
		notable, limits := described.Job.Notable(mostWhole), webpage.Limits.Shared(min(len(reader.files), mostWhole))
		var whole []timeline.Process
		for file := range reader.files {
			isWanted := func(pid int) bool {
				return slices.ContainsFunc(notable, func(r *job.Rank) bool { return r.File == file && r.PID == pid })
			}
			if !slices.ContainsFunc(outlines[file], func(o webpage.Outline) bool { return isWanted(o.PID) }) {
				continue
			}
			run, past, err := jobReader{files: reader.files, at: reader.at, limits: &limits}.open(file)
			if err != nil {
				return nil, err
			}
			whole = append(whole, slices.DeleteFunc(timeline.Processes(run, past, reader.at), func(p timeline.Process) bool { return !isWanted(p.PID) })...)
			outlines[file] = slices.DeleteFunc(outlines[file], func(o webpage.Outline) bool { return isWanted(o.PID) })
		}
		described.Run.Reopen = nil // it is only one of the captures
		return ready(webpage.Write(described, whole, slices.Concat(outlines...)...)), nil
	}
}

// outlineOf is of the GPU on which a process took most.
func outlineOf(r *words.Report, p timeline.Process, spans int, from source) webpage.Outline {
	t := slices.MaxFunc(p.Timelines, func(a, b *timeline.Timeline) int { return cmp.Compare(a.PeakBytes, b.PeakBytes) })
	own := words.Report{Report: new(*r.Report), Findings: slices.DeleteFunc(slices.Clone(r.Findings), func(f words.Finding) bool { return f.PID != p.PID })}
	own.At, own.Entries = replay.AtPeak, []report.Entry{t.Entry}
	command := from.command()
	if p.Rank != nil {
		command += fmt.Sprintf(" --rank %d -o rank%[1]d.html", *p.Rank)
	}
	return webpage.Outline{
		PID: p.PID, Rank: p.Rank, Host: p.Host, Device: t.Device.Name, PeakBytes: t.PeakBytes, Unmeasured: t.DriverBytes == nil,
		CapacityBytes: cmp.Or(t.Account.LeaseBytes, t.Device.TotalBytes),
		Seconds:       p.Since(p.End).Seconds(), Bytes: p.Envelope(t, spans), Summary: string(render.Summary(render.Style{Width: 100}, &own, "")), Command: command,
	}
}
