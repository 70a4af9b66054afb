package cli

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

func (t *traceCommand) finish(recording *recorder.Recorder, end capture.End) {
	if t.job != nil {
		end.EndedNanos = time.Now().UnixNano()
	}
	stop := t.progress("reading symbols...")
	run := replay.Finish(recording.Finish(end))
	run.Reopen = replay.File(t.output)
	stop()
	signal.Ignore(syscall.SIGPIPE) // the command's status matters more than the summary
	switch {
	case t.quiet:
	case t.job != nil && ranks.IsShared(t.name, t.job):
		ranks.Summarize(t.name, t.job, *end.Status != 0, func(files ranks.Set) { t.summarizeJob(files, run) })
	default:
		t.summarize(run)
		if kept := recording.Kept(); kept != "" && !t.json {
			t.say("the previous capture is now " + filepath.Base(kept))
		}
	}
}

func (t *traceCommand) summarize(run *replay.Run) {
	switch r := words.DescribeRanks(report.Summary(run)); {
	case t.json:
		_ = render.ReportJSON(os.Stderr, r, false)
	case r.Job != nil:
		_, _ = os.Stderr.Write(render.Job(t.style(os.Stderr), r, "gpumem: ", source{path: t.output}.command(), false))
	default:
		_, _ = os.Stderr.Write(render.Summary(t.style(os.Stderr), r, nextCommand(t.output)))
	}
}

// summarizeJob gives only this part's summary where reading them all would keep the job's nodes waiting.
func (t *traceCommand) summarizeJob(files ranks.Set, own *replay.Run) {
	const mostBytes = 128 * size.MiB
	from, bytes := source{path: t.name}, int64(0)
	for _, f := range files {
		if info, err := os.Stat(f.Path); err == nil {
			bytes += info.Size()
		}
	}
	reader, entries := jobReader{files: files, at: replay.AtPeak}, make([][]jsontext.Value, len(files))
	if t.json {
		reader.see = func(file int, part *report.Report, _ []timeline.Process) {
			entries[file] = render.EntriesJSON(part, false)
		}
	}
	if files.IsJob() && bytes <= mostBytes {
		if j, err := reader.read(); err == nil && t.json {
			_ = render.JobJSON(os.Stderr, words.DescribeJob(j), slices.Concat(entries...))
			return
		} else if err == nil {
			_, _ = os.Stderr.Write(render.Job(t.style(os.Stderr), words.DescribeJob(j), "gpumem: ", from.command(), false))
			return
		}
	}
	t.summarize(own)
	if !t.json {
		t.say(fmt.Sprintf("that is one of the job's %s. For all of them: %s", size.Plural(t.job.Parts, "capture"), from.command()))
	}
}
