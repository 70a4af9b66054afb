package cli

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// The first was recorded by scripts/record-demo. The second is the hardware suite's job large_batch.
var (
	//go:embed demo.capture
	alignCapture []byte
	//go:embed train.capture
	trainCapture []byte
)

// recording is one that is built in. source is the program's, in the repository.
type recording struct {
	name, source string
	capture      []byte
}

// recordings has the default first.
var recordings = []recording{{"align", "examples/align.cu", alignCapture}, {"train", "test/cases/testdata/jobs/training.py", trainCapture}}

func (a *app) demoCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "demo [align|train]",
		Short: "Show a capture that was recorded on a real GPU",
		Long: `Show the report of a built-in recording that ran out of memory. It needs no GPU.
align, the default, is a CUDA program, and train is a fine-tune in PyTorch.`,
		ValidArgs: []cobra.Completion{"align", "train"},
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(strings.Join(args, " "), recordings[0].name)
			at := slices.IndexFunc(recordings, func(r recording) bool { return r.name == name })
			if at < 0 {
				return misuse(cmd, fmt.Errorf("there is no demo %q: use align or train", name))
			}
			return a.demo(recordings[at], output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "also write the capture to this `FILE`, to try other commands on")
	a.outputFlags(cmd)
	return cmd
}

func (a *app) demo(shown recording, output string) error {
	run, err := replay.Bytes(shown.capture)(ledger.Watch{})
	if err != nil {
		return err
	}
	r := words.Describe(report.Summary(run))
	next := fmt.Sprintf("gpumem demo %s -o %[1]s.gpumem", shown.name)
	if output != "" {
		if old, err := os.ReadFile(output); err == nil && len(old) > 0 && !bytes.Equal(old, shown.capture) {
			return fmt.Errorf("%s exists: choose another name", output)
		}
		if err := os.WriteFile(output, shown.capture, 0o666); err != nil {
			return err
		}
		next = nextCommand(output)
	}
	label := fmt.Sprintf("This is a recording of \"gpumem trace -- %s\" (%s) on an %s. Nothing ran on this machine.",
		strings.Join(run.Info.Command, " "), shown.source, r.Entries[0].Device.Name)
	if a.json {
		r.Warnings = append(r.Warnings, label)
		return render.ReportJSON(os.Stdout, r, false)
	}
	style := a.style(os.Stdout)
	return emit(bytes.Join([][]byte{render.Message(style, "", label), render.Summary(style, r, next)}, []byte("\n")), nil)
}
