package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

type diffCommand struct {
	*app
	at        string
	threshold size.Amount
}

func (a *app) diffCommand() *cobra.Command {
	d := &diffCommand{app: a}
	cmd := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Compare two captures, by cause and by call site",
		Long:    "Compare two captures, each summed over its processes and GPUs.",
		Example: "  gpumem diff main.gpumem branch.gpumem --threshold 5%",
		Args:    takes(2, "two captures, the old and the new"),
		RunE:    d.run,
	}
	atFlag(cmd, &d.at, replay.AtPeak)
	cmd.Flags().Var(&d.threshold, "threshold", "exit with 1 if the total or the tensor peak grew by more; a percentage is of OLD")
	cmd.Flags().BoolVarP(&a.all, "all", "a", false, "list every call site that changed")
	a.rankFlag(cmd)
	a.outputFlags(cmd)
	return cmd
}

func (d *diffCommand) run(_ *cobra.Command, args []string) error {
	var sides [2]*words.Report
	for i, path := range args {
		from, err := jobOf([]string{path})
		if err == nil {
			sides[i], err = d.load(from, d.at)
		}
		if err != nil {
			return err
		}
		for _, warning := range sides[i].Warnings {
			d.say(path + ": " + warning)
		}
	}
	diff := report.Compare(sides[0].Report, sides[1].Report)
	document := render.Diff(d.style(os.Stdout), diff, d.all)
	if d.json {
		document = render.DiffJSON(diff)
	}
	if err := emit(document, nil); err != nil || !d.threshold.Given() {
		return err
	}
	if breach := diff.Exceeds(d.threshold); breach != nil {
		return d.fail(exitNo, errors.New(words.Breach(*breach)))
	}
	return nil
}
