package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/fit/vary"
	"github.com/gpumem/gpumem/internal/sharing/queue"
	"github.com/gpumem/gpumem/internal/sys/child"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/render"
)

type varyFlags struct {
	name  string
	from  int64
	whole bool
}

func (v *varyFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&v.name, "vary", "", "run a command with several values for {`NAME`}, to find the largest that fits")
	cmd.Flags().Int64Var(&v.from, "from", 2, "the first `VALUE` that --vary tries")
	cmd.Flags().BoolVar(&v.whole, "whole", false, "let each of --vary's trials finish, in place of ending it once its memory is steady")
}

func (v *varyFlags) placeholder() string { return "{" + v.name + "}" }

func (v *varyFlags) check(cmd *cobra.Command, command []string) error {
	switch {
	case len(command) == 0 || v.name == "":
		return errors.New("name a value and a command, as in: gpumem fit --vary bs -- python train.py --bs {bs}")
	case !slices.ContainsFunc(command, func(arg string) bool { return strings.Contains(arg, v.placeholder()) }):
		return fmt.Errorf("the command has no %s, to say where the value goes", v.placeholder())
	case v.from < 1 || v.from > vary.MaxValue:
		return fmt.Errorf("--from must be from 1 to %s", size.Count(int64(vary.MaxValue)))
	}
	if _, _, err := child.Command(command); err != nil && !strings.Contains(command[0], v.placeholder()) {
		return err
	}
	return refuseFlags(cmd, append([]string{"alloc-conf"}, kernelFlags...), "doesn't go with --vary. Give the command its settings in its environment")
}

func (f *fitCommand) runVaried(cmd *cobra.Command, command []string) error {
	err := f.vary.check(cmd, command)
	if err != nil {
		return err
	}
	runner := vary.Runner{Command: command, Placeholder: f.vary.placeholder(), Whole: f.vary.whole}
	runner.Program, err = os.Executable()
	if err != nil {
		return err
	}
	result := render.Varied{Name: f.vary.name}
	limits, fewerBytes, err := f.limits(cmd, &runner, &result)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	f.say("each trial really runs the command, with all its side effects, such as the files that it writes")
	result.Result, err = vary.Search(f.vary.from, limits, func(value int64) (vary.Trial, error) {
		f.say(fmt.Sprintf("trying %s=%d...", f.vary.name, value))
		trial, err := runner.Run(ctx, value)
		if err == nil {
			f.say(render.Trial(f.style(os.Stderr), f.vary.name, trial))
		}
		return trial, err
	})
	switch {
	case errors.Is(err, vary.ErrIgnored):
		last := result.Trials[len(result.Trials)-2:]
		return fmt.Errorf("the command's GPU memory doesn't grow with %s from %d to %d. Check that it reads the value and doesn't cap it, or give a larger --from",
			f.vary.placeholder(), last[0].Value, last[1].Value)
	case err == nil && result.Largest == 0 && limits.TrialBytes < limits.TargetBytes:
		return fmt.Errorf("%s=%d doesn't fit in the %s that is free here, so nothing is known of what fits %s. Give a smaller --from",
			f.vary.name, f.vary.from, size.Format(limits.TrialBytes), result.Target)
	case err != nil && result.Largest > 0:
		return fmt.Errorf("%w\nThe largest that had fitted was %s=%d", err, f.vary.name, result.Largest)
	case err != nil:
		return err
	case result.Largest == 0:
		err = exitStatus(exitNo)
	}
	result.NeedBytes -= fewerBytes
	if result.FixedBytes != nil {
		*result.FixedBytes -= fewerBytes
	}
	if f.json {
		return emit(render.FitVariedJSON(result), err)
	}
	return emit(render.FitVaried(f.style(os.Stdout), result), err)
}

// limits chooses the trials' GPU. fewerBytes is how much less of a stack pool the target has than that.
func (f *fitCommand) limits(cmd *cobra.Command, runner *vary.Runner, result *render.Varied) (limits vary.Limits, fewerBytes int64, err error) {
	here, id, err := f.liveTarget(cmd)
	if err != nil {
		return limits, 0, err
	}
	if here.FreeBeforeContextBytes == nil {
		return limits, 0, errors.New("--vary runs the command, so it needs a GPU whose free memory is known")
	}
	free := *here.FreeBeforeContextBytes - 2*queue.MarginBytes
	limits.TargetBytes, result.Target = free, fmt.Sprintf("in the %s that is free on GPU %s", size.Format(max(free, 0)), id)
	if cmd.Flags().Changed("gpu") {
		card, err := f.target(cmd, "--mem")
		if err != nil {
			return limits, 0, err
		}
		limits.TargetBytes, fewerBytes = runs.LimitAs(card, here)
		result.Target = "on " + card.Name
	} else if f.mem.Given() {
		limits.TargetBytes, err = f.mem.Of(here.TotalBytes)
		result.Target = "in " + size.Format(limits.TargetBytes)
	}
	limits.TrialBytes = min(limits.TargetBytes, free)
	if err == nil && limits.TrialBytes < size.MiB {
		err = fmt.Errorf("a trial would have only %s", size.Format(max(limits.TrialBytes, 0)))
	}
	runner.GPU, runner.LimitBytes = id, limits.TrialBytes
	return limits, fewerBytes, err
}
