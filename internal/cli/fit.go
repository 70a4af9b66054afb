package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/fit/verdict"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/kernel"
)

type fitCommand struct {
	*app
	gpu, arch, allocConf             string
	sms                              int
	free, stackLimit, maxLaunch, mem size.Amount
	listGPUs                         bool
	vary                             varyFlags
	facts                            verdict.Facts
}

func (a *app) fitCommand() *cobra.Command {
	f := &fitCommand{app: a}
	cmd := &cobra.Command{
		Use:   "fit FILE... | --vary NAME -- COMMAND...",
		Short: "Predict whether a recorded run will fit, or kernels will launch",
		Long: `Given a capture from "gpumem trace", replay its requests, and give the least
memory that the run needs under each of several settings of PyTorch's allocator.
It needs no GPU. With no target, it names the smallest cards that would do.
A PyTorch memory snapshot will do too.

With --vary, run a command a few times, to find the largest batch or other value
that fits this GPU, or the one that --gpu or --mem describes.

Otherwise, predict what each kernel's first launch takes. A FILE is then a
compiler log (nvcc -Xptxas -v), a cubin, a fatbin, or a program, object or
library that holds them; - is standard input. The target is this machine's
first GPU, unless flags name another.

The exit status is 1 if the answer is no, or if a run that is judged wasn't
recorded to its end.`,
		Example: `  gpumem fit train.gpumem --gpu "RTX 4090"
  gpumem fit train.gpumem --mem 20GiB --alloc-conf expandable_segments:True
  gpumem fit --vary bs -- python train.py --bs {bs}
  gpumem fit ./app
  gpumem fit build.log --gpu "GTX 1080" --free 216MB
  make 2>&1 | gpumem fit - --gpu "H100 SXM" --max-launch 1GiB`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.gpu, "gpu", "", "judge by the card of this `NAME`")
	flags.Var(&f.mem, "mem", "judge a run by all that it may take, as in \"gpumem run --mem\"")
	flags.StringVar(&f.allocConf, "alloc-conf", "", "judge a capture by these `SETTINGS`, as in PYTORCH_CUDA_ALLOC_CONF (default: the recorded ones)")
	flags.BoolVar(&f.listGPUs, "list-gpus", false, "list the cards that --gpu knows")
	flags.StringVar(&f.arch, "arch", "", "judge by this `ARCH`, such as sm_86, with --sms")
	flags.IntVar(&f.sms, "sms", 0, "the `NUMBER` of multiprocessors")
	flags.Var(&f.free, "free", "what is free once the program has its context")
	flags.Var(&f.stackLimit, "stack-limit", "the context's cudaLimitStackSize (default 1024)")
	flags.Var(&f.maxLaunch, "max-launch", "exit with 1 unless every first launch takes at most this")
	f.vary.register(cmd)
	a.rankFlag(cmd)
	a.gpuFlag(cmd)
	a.outputFlags(cmd)
	a.allFlag(cmd)
	exclusive(cmd, []string{"gpu", "arch", "id"}, []string{"gpu", "arch", "mem"})
	_ = cmd.RegisterFlagCompletionFunc("gpu", completeCard) // fails only for an unknown flag
	return cmd
}

func knownCards() []kernel.Target { return slices.Concat(kernel.GPUs(), runs.Profiles()) }

func completeCard(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, card := range knownCards() {
		names = append(names, card.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (f *fitCommand) run(cmd *cobra.Command, files []string) error {
	if cmd.Flags().Changed("vary") {
		return f.runVaried(cmd, files)
	}
	if err := refuseFlags(cmd, []string{"from", "whole"}, "needs --vary"); err != nil {
		return err
	}
	switch {
	case f.listGPUs && f.json:
		return emit(render.CardsJSON(knownCards()), nil)
	case f.listGPUs:
		return emit(render.Cards(f.style(os.Stdout), knownCards()), nil)
	case len(files) == 0:
		return errors.New("name a capture, a compiler log, a cubin or a built program, or - for standard input")
	}
	input, captures := io.Reader(os.Stdin), slices.ContainsFunc(files, holdsRun) || len(files) == 1 && len(ranks.Find(files[0])) > 0
	if slices.Contains(files, "-") {
		buffered := bufio.NewReader(os.Stdin)
		captures = beginsRun(buffered) || captures
		// A file is read in place, and only a pipe through the buffer.
		if _, err := os.Stdin.Seek(-int64(buffered.Buffered()), io.SeekCurrent); err != nil {
			input = buffered
		}
	}
	// A named pipe can't be looked into, so the flags must tell.
	if info, err := os.Stat(files[0]); err == nil && info.Mode()&fs.ModeNamedPipe != 0 && slices.ContainsFunc(captureFlags, cmd.Flags().Changed) {
		captures = true
	}
	switch {
	case captures && len(files) > 1:
		return errors.New("a capture must be the only file")
	case captures:
		return f.runCapture(cmd, files[0], input)
	}
	if _, err := os.Stat(files[0]); err == nil || files[0] == "-" {
		if err := refuseFlags(cmd, captureFlags, fmt.Sprintf("is for a capture from \"gpumem trace\", and %s isn't one", files[0])); err != nil {
			return err
		}
	}
	// With a broken driver the kernels are still listed, and the error comes last.
	target, ending := f.target(cmd, "--arch and --sms")
	if ending != nil && !errors.Is(ending, gpumem.ErrDriver) {
		return ending
	}
	if err := f.applySizes(&target); err != nil {
		return errors.Join(err, ending)
	}
	kernels, err := f.read(files, input, target.Capability)
	if err != nil {
		return err
	}
	prediction, err := kernel.Predict(kernels, target)
	if err != nil {
		return err
	}
	report := verdict.Explain(prediction, f.facts)
	if ending == nil && (report.Verdict == kernel.No || report.GateFailed) {
		ending = exitStatus(exitNo)
	}
	if f.json {
		return cmp.Or(render.FitJSON(os.Stdout, report), ending)
	}
	return cmp.Or(render.Fit(os.Stdout, f.style(os.Stdout), report), ending)
}

// read lists the kernels of all the files. A file with none is an error only if all are so.
func (f *fitCommand) read(files []string, input io.Reader, capability int) (kernels []kernel.Kernel, err error) {
	defer f.progress("reading device code...")()
	collectLate(208 * size.MiB)
	var empty []error
	for _, file := range files {
		var listing kernel.Listing
		if file != "-" {
			listing, err = kernel.ReadFile(file, capability)
		} else if listing, err = kernel.Read(input, capability); err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
		if errors.Is(err, kernel.ErrNoKernels) {
			empty = append(empty, err)
		} else if err != nil {
			return nil, err
		}
		kernels = append(kernels, listing.Kernels...)
		f.facts.ModulesLeftOut += listing.ModulesLeftOut
	}
	if len(kernels) == 0 {
		return nil, errors.Join(empty...)
	}
	for _, err := range empty {
		f.say(err.Error())
	}
	return kernels, nil
}
