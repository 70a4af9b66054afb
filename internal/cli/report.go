package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/view/words"
)

type reportCommand struct {
	*app
	at, format, output string
	atGiven            bool
	failOn             []string
	maxPeak            size.Amount
}

func (a *app) reportCommand() *cobra.Command {
	r := &reportCommand{app: a}
	cmd := &cobra.Command{
		Use:   "report FILE...|PID",
		Short: "Explain a capture, a PyTorch snapshot or an out-of-memory message",
		Long: `Show what a traced program held at one moment, by cause and by call site, and
the findings from its whole run. A FILE is shown at its peak. A PID is a running
traced process, shown as it is now. The exit status is 1 if a gate fails.

FILE may also be a PyTorch memory snapshot, or a log that holds an out-of-memory
message. It may be gzipped, and - is standard input.

For a job of several ranks, give the name that -o had, or the job's captures, or a
folder that holds them. The report then compares the ranks.

The html format is one page for a browser, with a timeline, a flame graph and an
address map. pprof is a heap profile, and perfetto a trace. With no -o, these three
go to standard output, or to a file named after FILE if that is a terminal.`,
		Example: "  gpumem report train.gpumem --format html -o train.html\n  gpumem report train.gpumem --fail-on oom,growth --max-peak 40GiB",
		Args: func(cmd *cobra.Command, args []string) error {
			return takes(1, `one capture from "gpumem trace", a snapshot, a log or a PID`)(cmd, args[:min(len(args), 1)])
		},
		RunE: r.run,
	}
	atFlag(cmd, &r.at, replay.AtPeak)
	cmd.Flags().StringVar(&r.format, "format", "text", "the `FORM` to write: "+strings.Join(formats, ", "))
	cmd.Flags().StringVarP(&r.output, "output", "o", "", "write to this `FILE`; .html, .json, .pb.gz and .perfetto.json imply their formats")
	cmd.Flags().StringSliceVar(&r.failOn, "fail-on", nil, "exit with 1 on a finding of this `KIND`: "+strings.Join(kindNames(), ", ")+" or any, which leaves out imbalance and waste")
	cmd.Flags().Var(&r.maxPeak, "max-peak", "exit with 1 if a process's peak on a GPU is over this")
	cmd.Flags().BoolVarP(&a.all, "all", "a", false, "list every call site and mark, with whole stacks")
	a.rankFlag(cmd)
	a.outputFlags(cmd)
	completeWith(cmd, "format", formats...)
	completeWith(cmd, "fail-on", append([]string{"any"}, kindNames()...)...)
	return cmd
}

func (r *reportCommand) run(cmd *cobra.Command, args []string) error {
	r.atGiven = cmd.Flags().Changed("at")
	switch given := cmd.Flags().Changed("format"); {
	case r.json && given && r.format != "json":
		return misuse(cmd, fmt.Errorf("give --json or --format %s, not both", r.format))
	case r.json:
		r.format = "json"
	case !given:
		r.format = formatOf(r.output)
	}
	if !slices.Contains(formats, r.format) {
		return fmt.Errorf("there is no format %q: use one of %s", r.format, strings.Join(formats, ", "))
	}

	for _, kind := range r.failOn {
		if kind != "any" && !slices.Contains(kindNames(), kind) {
			return fmt.Errorf("there is no kind of finding %q: use %s or any", kind, strings.Join(kindNames(), ", "))
		}
	}
	chosen := r.output == "" && suffixes[r.format] != "" && isTerminal(os.Stdout)
	if chosen {
		r.output = filepath.Base(cmp.Or(strings.TrimPrefix(args[0], "-"), "capture")) + suffixes[r.format]
	}
	if r.output == "-" {
		r.output = ""
	}
	if r.output != "" && capture.IsCapture(r.output) {
		return fmt.Errorf("%s is a capture, and -o would overwrite it: choose another name", r.output)
	}
	if sameFile(r.output, args[0]) {
		return fmt.Errorf("-o would overwrite %s: choose another name", args[0])
	}
	from, err := sourceOf(args...)
	if err != nil {
		return err
	}
	r.at = from.moment(cmd, r.at)
	result, document, err := r.render(from)
	if err != nil {
		return err
	}
	if r.output == "" {
		err = document(os.Stdout)
	} else {
		err = r.save(document, chosen || suffixes[r.format] != "" && isTerminal(os.Stderr))
	}
	if err != nil {
		return err
	}
	return r.gate(result)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second) && first.Mode().IsRegular()
}

func (r *reportCommand) save(write document, announce bool) error {
	file, err := os.Create(r.output)
	if err != nil {
		return err
	}
	err = write(file)
	written, _ := file.Seek(0, io.SeekCurrent) // only for the message
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if announce {
		r.say(fmt.Sprintf("wrote %s (%s). %s", r.output, size.Format(written), howToOpen(r.format, r.output)))
	}
	return nil
}

func kindNames() (names []string) {
	for _, kind := range findings.Kinds {
		names = append(names, string(kind))
	}
	return names
}

func (r *reportCommand) gate(result *report.Report) error {
	gates := report.Gates{FailOnAny: slices.Contains(r.failOn, "any")}
	for _, kind := range r.failOn {
		gates.FailOn = append(gates.FailOn, findings.Kind(kind))
	}
	if r.maxPeak.Given() {
		gates.MaxPeak = r.maxPeak.Of
	}
	breaches, err := gates.Breaches(result)
	if err != nil {
		return fmt.Errorf("--max-peak: %w", err)
	}
	for _, breach := range breaches {
		err = errors.Join(err, errors.New(words.Breach(breach)))
	}
	if err != nil {
		return r.fail(exitNo, err)
	}
	return nil
}
