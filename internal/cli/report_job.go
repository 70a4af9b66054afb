package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/parallel"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/view/perfetto"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// jobReader reads a job's captures a few at a time, and keeps none.
type jobReader struct {
	files ranks.Set
	at    string
	// limits is nil if no history is wanted.
	limits *history.Limits
	// see may be nil. It is called from several goroutines.
	see func(file int, r *report.Report, processes []timeline.Process)
}

func (j jobReader) open(file int) (*replay.Run, *history.History, error) {
	path, watch := j.files[file].Path, replay.WatchFor(j.at)
	var past *history.History
	if j.limits != nil {
		past = history.New(*j.limits)
		watch.Observer = past
	}
	_ = recorder.Repair(path, replay.Model(ledger.Watch{})) // one that stays incomplete is named as cut
	run, err := replay.Open(path, watch)
	return run, past, err
}

// read passes over a capture that can't be read at all, which is then missing.
func (j jobReader) read() (*job.Job, error) {
	// Advice on the allocator's settings reads a capture again. So in a large job, only the findings that are shown get it.
	const mostThorough = 8
	var builder job.Builder
	failures, momentless := make([]error, len(j.files)), make([]error, len(j.files))
	parallel.For(len(j.files), func(file int) {
		run, past, err := j.open(file)
		if failures[file] = err; err != nil {
			return
		}
		if len(j.files) > mostThorough {
			run.Reopen = nil
		}
		r := report.Lenient(run, j.at)
		if len(r.Entries) == 0 && j.at != replay.AtPeak && j.at != replay.AtExit {
			momentless[file] = run.NoSuchMoment(j.at)
		}
		switch {
		case past != nil:
			j.see(file, r, timeline.Processes(run, past, j.at))
		case j.see != nil:
			j.see(file, r, nil)
		}
		builder.Add(file, r)
	})
	for _, errs := range [][]error{failures, momentless} {
		if !slices.Contains(errs, nil) {
			return nil, errs[0]
		}
	}
	for _, file := range builder.Files(mostThorough / 2) {
		if len(j.files) <= mostThorough {
			break
		}
		if run, _, err := (jobReader{files: j.files, at: j.at}).open(file); err == nil {
			builder.Revise(file, report.Lenient(run, j.at))
		}
	}
	unread := len(slices.DeleteFunc(failures, func(err error) bool { return err == nil }))
	return builder.Job(j.files.Missing() + unread), nil
}

func (r *reportCommand) renderJob(from source) (*report.Report, document, error) {
	defer r.progress(fmt.Sprintf("reading %d captures...", len(from.files)))()
	reader, count := jobReader{files: from.files, at: r.at}, len(from.files)
	finish := func(described *words.Report) (document, error) { return r.jobText(from, described), nil }
	switch r.format {
	case "json":
		entries := make([][]jsontext.Value, count)
		reader.see = func(file int, part *report.Report, _ []timeline.Process) {
			entries[file] = render.EntriesJSON(part, r.all)
		}
		finish = func(described *words.Report) (document, error) {
			return func(out io.Writer) error { return render.JobJSON(out, described, slices.Concat(entries...)) }, nil
		}
	case "perfetto":
		parts, limits := make([]perfetto.Part, count), perfetto.Limits.Shared(count)
		start := slices.MinFunc(from.files, func(a, b ranks.File) int { return int(a.Info.Job.StartedNanos - b.Info.Job.StartedNanos) }).Info.Job.StartedNanos
		reader.limits, reader.see = &limits, func(file int, part *report.Report, processes []timeline.Process) {
			parts[file] = perfetto.NewPart(words.Describe(part), processes, start-part.Run.UnixNanos(0), file)
		}
		finish = func(described *words.Report) (document, error) { return ready(perfetto.Join(described, parts...)), nil }
	case "html":
		finish = jobPage(&reader, from)
	}
	j, err := reader.read()
	if err != nil {
		return nil, nil, err
	}
	document, err := finish(words.DescribeJob(j))
	return j.Report, document, err
}

func (r *reportCommand) jobText(from source, described *words.Report) document {
	style := r.textStyle()
	return ready(slices.Concat(render.Title(style, described), []byte("\n"), render.Job(style, described, "", from.command(), r.all)))
}

// command is the start of one that reports on the same source.
func (s source) command() string {
	const mostNames = 4
	words := []string{"gpumem", "report", escape.ShellWord(s.path)}
	for _, name := range s.others[:min(len(s.others), mostNames)] {
		words = append(words, escape.ShellWord(name))
	}
	if len(s.others) > mostNames {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
