package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/trace/attach"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

type attachCommand struct {
	*app
	output   string
	duration durationFlag
	quiet    bool
	// asked is for the Python package, which loads the agent itself. docs/attach.md gives the protocol.
	asked bool
}

func (a *app) attachCommand() *cobra.Command {
	c := &attachCommand{app: a}
	cmd := &cobra.Command{
		Use:   "attach PID",
		Short: "Record a process that is already running",
		Long: `Record a running process until the time is up, Ctrl-C or its exit. Then detach,
and print a summary. The process runs on.`,
		Example: "  gpumem attach 4242 --for 2m",
		RunE:    c.run,
	}
	cmd.Flags().Var(&c.duration, "for", "detach after this long, as in 90s or 10m")
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "the capture `FILE` (default: the program's name, with .gpumem; an older one is kept)")
	cmd.Flags().BoolVarP(&c.quiet, "quiet", "q", false, "print no summary")
	cmd.Flags().BoolVar(&c.asked, "asked", false, "")
	_ = cmd.Flags().MarkHidden("asked") // fails only for an unknown flag
	a.outputFlags(cmd)
	return cmd
}

func (c *attachCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return misuse(cmd, errors.New(`name one PID; "gpumem" lists those that use a GPU`))
	}
	pid, err := strconv.Atoi(args[0])
	if err != nil || pid < 1 {
		return misuse(cmd, fmt.Errorf(`%q isn't a PID. To start a program, use "gpumem trace --"`, args[0]))
	}
	if cmd.Flags().Changed("for") && c.duration == 0 {
		return misuse(cmd, errors.New("--for must be more than 0"))
	}
	library, err := c.agentPath()
	if err != nil {
		return err
	}
	process, err := attach.Find(pid)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	recording, err := c.begin(ctx, process, library)
	if err != nil {
		return fmt.Errorf("can't attach to PID %d: %w", pid, err)
	}
	c.follow(ctx, recording)
	stop()
	done := c.progress("reading symbols...")
	run := replay.Finish(recording.Finish())
	done()
	run.Reopen = replay.File(c.output)
	switch {
	case c.quiet:
		return nil
	case c.json:
		return render.ReportJSON(os.Stdout, words.Describe(report.Summary(run)), false)
	}
	return emit(render.Summary(c.style(os.Stdout), words.Describe(report.Summary(run)), nextCommand(c.output)), nil)
}

func (c *attachCommand) begin(ctx context.Context, process *attach.Process, library string) (*attach.Recording, error) {
	defer c.progress("attaching...")()
	options := attach.Options{Agent: library, Create: func() (recording *recorder.Recorder, err error) {
		info := capture.Info{Command: process.Command, Started: time.Now().Truncate(time.Second), Tool: version(), Attached: true}
		o := recorder.Options{Info: info, MaxBytes: recorder.DefaultMaxBytes, Model: replay.Model(ledger.Watch{})}
		if c.output != "" {
			return recorder.Create(c.output, o)
		}
		recording, c.output, err = recorder.CreateKeeping(cmp.Or(captureName(process.Command), "attach")+".gpumem", o)
		return recording, err
	}}
	if c.asked {
		options.Load = func(_ context.Context, agent, spool string) error {
			return json.NewEncoder(os.Stdout).Encode(map[string]string{"agent": agent, "spool": spool})
		}
	}
	return attach.Begin(ctx, process, options)
}

// follow returns when it is time to detach.
func (c *attachCommand) follow(ctx context.Context, recording *attach.Recording) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	until := "Ctrl-C"
	if c.duration > 0 {
		defer time.AfterFunc(time.Duration(c.duration), cancel).Stop()
		until = fmt.Sprint(time.Duration(c.duration), " is up, or Ctrl-C")
	}
	if c.asked {
		fmt.Println("{}")
		go func() {
			bufio.NewScanner(os.Stdin).Scan()
			cancel()
		}()
	} else if !c.quiet {
		c.say(fmt.Sprintf("recording PID %d to %s, until %s.", recording.PID, filepath.Base(c.output), until))
	}
	recording.Follow(ctx, drainInterval)
}
