package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/kernel"
)

var kernelFlags, captureFlags = []string{"arch", "sms", "free", "stack-limit", "max-launch"}, []string{"mem", "alloc-conf", "rank"}

func refuseFlags(cmd *cobra.Command, names []string, reason string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s %s", name, reason)
		}
	}
	return nil
}

func (f *fitCommand) runCapture(cmd *cobra.Command, path string, stdin io.Reader) error {
	err := refuseFlags(cmd, kernelFlags, "is for kernels. For a capture, give --gpu NAME or --mem SIZE")
	if err != nil {
		return err
	}
	var allocConf *string
	if cmd.Flags().Changed("alloc-conf") {
		allocConf = &f.allocConf
		if _, err := (allocator.Settings{}).Apply(f.allocConf); err != nil {
			return fmt.Errorf("--alloc-conf: %w", err)
		}
	}
	card, err := f.card(cmd)
	if err != nil {
		return err
	}
	from, err := jobOf([]string{path})
	if err != nil {
		return err
	}
	run, demands, err := replay.Demands(f.opener(from, stdin), false)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(demands, func(d replay.Demand) bool { return d.Account.HadContext || d.Tensors > 0 }) {
		return fmt.Errorf("no process in %s was seen to use a GPU. \"gpumem report\" may say why", path)
	}
	target := runs.Target{Card: card}
	target.MemBytes, err = bytesOf("--mem", f.mem, demands[0].Account.Device.TotalBytes)
	if err != nil {
		return err
	}
	if target.MemBytes != nil && *target.MemBytes == 0 {
		return errors.New("--mem must be more than 0")
	}
	stop := f.progress("replaying the requests...")
	prediction := runs.Predict(run, demands, target, allocConf)
	stop()
	var ending error
	// As a gate, it passes only what it has seen to the end.
	if prediction.Verdict == kernel.No || prediction.Verdict == kernel.Unknown && prediction.LimitBytes != nil {
		ending = exitStatus(exitNo)
	}
	if f.json {
		return emit(render.FitRunJSON(prediction), ending)
	}
	return emit(render.FitRun(f.style(os.Stdout), prediction), ending)
}

// card returns the one that --gpu or -i names, or nil.
func (f *fitCommand) card(cmd *cobra.Command) (*kernel.Target, error) {
	if !cmd.Flags().Changed("gpu") && !cmd.Flags().Changed("id") {
		return nil, nil
	}
	if f.mem.Given() {
		return nil, misuse(cmd, errors.New("give --id or --mem, not both"))
	}
	card, err := f.target(cmd, "--mem")
	if err == nil && card.TotalBytes == nil && card.FreeBeforeContextBytes == nil {
		err = errors.New("that GPU's memory isn't known: give --mem SIZE")
	}
	return &card, err
}
