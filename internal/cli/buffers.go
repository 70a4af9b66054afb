package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/view/render"
)

func (a *app) buffersCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "buffers FILE|PID",
		Short: "List every live buffer of a traced program",
		Long: `List every live buffer, with its size, address, kind, age and call site. A FILE
is shown at its peak. A PID is a running traced process, shown as it is now.`,
		Args: takes(1, "one capture or PID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := sourceOf(args[0])
			if err != nil {
				return err
			}
			r, err := a.load(from, from.moment(cmd, at))
			switch {
			case err != nil:
				return err
			case a.json:
				return emit(render.BuffersJSON(r), nil)
			}
			return emit(render.Buffers(a.style(os.Stdout), r), nil)
		},
	}
	atFlag(cmd, &at, replay.AtPeak)
	a.rankFlag(cmd)
	a.outputFlags(cmd)
	return cmd
}
