package cli

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/view/perfetto"
	"github.com/gpumem/gpumem/internal/view/pprof"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/words"
)

var formats = []string{"text", "json", "html", "pprof", "perfetto"}

// suffixes are those of the formats that are no use on a terminal.
var suffixes = map[string]string{"html": ".html", "pprof": ".pb.gz", "perfetto": ".perfetto.json"}

// formatOf returns the format that a file's name implies.
func formatOf(file string) string {
	for format, suffix := range suffixes {
		if strings.HasSuffix(file, suffix) {
			return format
		}
	}
	if strings.HasSuffix(file, ".json") {
		return "json"
	}
	return "text"
}

func howToOpen(format, file string) string {
	switch format {
	case "pprof":
		return "Next: go tool pprof -top " + escape.ShellWord(file)
	case "perfetto":
		return "Open it at https://ui.perfetto.dev."
	}
	return "Open it in a browser."
}

// document writes a report in one format.
type document func(io.Writer) error

func ready(content []byte) document {
	return func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	}
}

// render replays a capture once, for the chosen format.
func (r *reportCommand) render(source source) (*report.Report, document, error) {
	if source.files.IsJob() && r.rank.number == nil && r.format != "pprof" && (r.format != "text" || r.at == replay.AtPeak) {
		return r.renderJob(source)
	}
	open := r.opener(source, nil)
	if len(source.files) == 0 {
		in, err := openInput(source.path, os.Stdin)
		if err != nil {
			return nil, nil, err
		}
		defer in.close()
		if !in.isRun() {
			return r.renderLog(in)
		}
		open = func(watch ledger.Watch) (*replay.Run, error) { return r.replayInput(source, in, watch) }
	}
	watch := replay.WatchFor(r.at)
	var past *history.History
	if limits, wanted := map[string]history.Limits{"html": webpage.Limits, "perfetto": perfetto.Limits}[r.format]; wanted {
		past = history.New(limits)
		watch.Observer = past
	}
	run, err := open(watch)
	if err != nil {
		return nil, nil, err
	}
	defer r.progress("writing the report...")()
	debug.SetGCPercent(50) // at the default, BenchmarkManyStacks's page takes over 1 GiB
	result, err := report.New(run, r.at)
	if err != nil {
		return nil, nil, err
	}
	source.narrow(result)
	describe := words.DescribeRanks
	if source.pid != 0 {
		describe = words.Describe
	}
	described := describe(result)
	result = described.Report
	shown := source.narrowRun(run)
	switch r.format {
	case "json":
		return result, func(out io.Writer) error { return render.ReportJSON(out, described, r.all) }, nil
	case "html":
		if !r.atGiven {
			described = describe(source.narrow(report.Summary(run)))
		}
		return result, ready(webpage.Write(described, timeline.Processes(shown, past, r.at))), nil
	case "pprof":
		return result, ready(pprof.Write(described, report.Profiles(shown, r.at))), nil
	case "perfetto":
		return result, ready(perfetto.Write(described, timeline.Processes(shown, past, r.at))), nil
	}
	if described.Job != nil && r.at == replay.AtPeak {
		return result, r.jobText(source, described), nil
	}
	return result, func(out io.Writer) error { return render.Report(out, r.textStyle(), described, r.all) }, nil
}

func (r *reportCommand) textStyle() render.Style {
	style := r.style(os.Stdout)
	style.Color = style.Color && r.output == ""
	return style
}

// nextCommand suggests the page, which opens at the moment that a summary shows.
func nextCommand(file string) string {
	page := strings.TrimSuffix(file, ".gpumem") + suffixes["html"]
	return fmt.Sprintf("gpumem report %s --format html -o %s", escape.ShellWord(file), escape.ShellWord(page))
}
