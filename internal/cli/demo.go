package cli

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// demoCapture was recorded by scripts/record-demo.
//
//go:embed demo.capture
var demoCapture []byte

func (a *app) demoCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show a capture that was recorded on a real GPU",
		Long:  "Show the report of a built-in recording of examples/align.cu. It needs no GPU.",
		Args:  onlyFlags,
		RunE:  func(*cobra.Command, []string) error { return a.demo(output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "also write the capture to this `FILE`, to try other commands on")
	a.outputFlags(cmd)
	return cmd
}

func (a *app) demo(output string) error {
	run, err := replay.Bytes(demoCapture)(ledger.Watch{})
	if err != nil {
		return err
	}
	r := words.Describe(report.Summary(run))
	next := "gpumem demo -o align.gpumem"
	if output != "" {
		if old, err := os.ReadFile(output); err == nil && len(old) > 0 && !bytes.Equal(old, demoCapture) {
			return fmt.Errorf("%s exists: choose another name", output)
		}
		if err := os.WriteFile(output, demoCapture, 0o666); err != nil {
			return err
		}
		next = nextCommand(output)
	}
	label := fmt.Sprintf("This is a recording of \"gpumem trace -- ./align\" (examples/align.cu) on an %s. Nothing ran on this machine.", r.Entries[0].Device.Name)
	if a.json {
		r.Warnings = append(r.Warnings, label)
		return render.ReportJSON(os.Stdout, r, false)
	}
	style := a.style(os.Stdout)
	return emit(bytes.Join([][]byte{render.Message(style, "", label), render.Summary(style, r, next)}, []byte("\n")), nil)
}
