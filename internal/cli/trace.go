package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/agent"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/device/gpuusers"
	"github.com/gpumem/gpumem/internal/sys/child"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

const drainInterval = 200 * time.Millisecond

type traceCommand struct {
	*app
	output    string
	maxSize   size.Amount
	quiet     bool
	noTensors bool
	holders   bool
	guard     guardFlags
	spill     spillFlag
	// spillBytes is 0 without --spill.
	spillBytes int64
	// job is nil unless a launcher has started several gpumems. name is then what they share, and output this one's file.
	job  *capture.Job
	name string
}

func (a *app) traceCommand() *cobra.Command {
	t := &traceCommand{app: a}
	cmd := &cobra.Command{
		Use:   "trace [flags] -- COMMAND...",
		Short: "Record a program's GPU memory, and account for every byte",
		Long: `Run a command unchanged, record what it and its children do with GPU memory,
and print a summary to standard error. The exit status is the command's.`,
		Example: "  gpumem trace -- python train.py",
		RunE:    t.run,
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVarP(&t.output, "output", "o", "", "the capture `FILE` (default: the program's name, with .gpumem; an older one is kept)")
	cmd.Flags().Var(&t.maxSize, "max-size", "thin old detail to keep the capture within this (default 256MiB)")
	cmd.Flags().BoolVarP(&t.quiet, "quiet", "q", false, "print no summary")
	cmd.Flags().BoolVar(&t.noTensors, "no-tensors", false, "leave out frameworks' tensors, and record only what reaches the driver, which costs less")
	cmd.Flags().BoolVar(&t.holders, "holders", false, "ask the program's Python what keeps leaked and large tensors alive, which stops it for up to 2 s in all")
	t.guard.register(cmd)
	t.spill.register(cmd)
	a.outputFlags(cmd)
	return cmd
}

func (t *traceCommand) run(_ *cobra.Command, args []string) error {
	maxBytes, err := bytesOf("--max-size", t.maxSize, nil)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		return errors.New("name a command, as in: gpumem trace -- python train.py")
	case t.holders && t.noTensors:
		return errors.New("--holders is about tensors, which --no-tensors leaves out")
	case maxBytes == nil:
		maxBytes = new(recorder.DefaultMaxBytes)
	case *maxBytes < recorder.LeastMaxBytes:
		return fmt.Errorf("--max-size must be at least %s", size.Format(recorder.LeastMaxBytes))
	}
	guard, err := t.guard.setting(args[0])
	if err != nil {
		return err
	}
	t.spillBytes, err = t.spill.bytes(t.options.Root)
	if err != nil {
		return err
	}
	cmd, status, err := child.Command(args)
	if err != nil && t.spill.Given() && new(size.Amount).Set(args[0]) == nil {
		return fmt.Errorf("join the size to its flag, as in --spill=%s", args[0])
	}
	if err != nil {
		return t.fail(status, err)
	}
	digit := map[bool]string{true: "1", false: "0"}
	cmd.Env = append(cmd.Environ(), guard, "GPUMEM_TENSORS="+digit[!t.noTensors], "GPUMEM_HOLDERS="+digit[t.holders], "GPUMEM_SPILL=")
	recording, err := t.prepare(cmd, *maxBytes)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		t.say(fmt.Sprintf("running the command untraced, because nothing can be recorded: %v", err))
	} else if err != nil {
		return t.fail(child.Failed, err)
	}
	process, err := child.Start(cmd)
	if err != nil {
		if recording != nil {
			recording.Discard()
		}
		return t.fail(child.StatusOf(err), err)
	}
	if recording == nil {
		return mirror(<-process.Done)
	}
	recording.Started()
	return mirror(t.record(recording, process))
}

// record follows the command to its end. Whatever goes wrong in gpumem, it returns how that was.
func (t *traceCommand) record(recording *recorder.Recorder, process child.Process) (outcome child.Outcome) {
	ended := false
	defer func() {
		if fault := recover(); fault != nil {
			if !ended {
				outcome = <-process.Done
			}
			t.say(fmt.Sprintf("gpumem failed, which is a bug (%v). Keep %s and anything beside it.\n%s", fault, t.output, debug.Stack()))
		}
	}()
	debug.SetGCPercent(15) // at the default, recording BenchmarkManyStacks takes over 400 MiB
	users := gpuusers.Watch(t.options, gpuusers.Job{PID: process.PID, Marker: recording.Marker(), Agent: agent.FilePrefix})
	announced := t.spillBytes == 0 || t.json
	for ticks := time.Tick(drainInterval); ; {
		select {
		case <-ticks:
			_ = recording.Drain() // Finish drains again, and reports what still fails
			if !announced && recording.Spool().HasSpilled() {
				announced = true
				t.say("the card is full, so the job goes on in host memory, slowly. It may take up to " + size.Format(t.spillBytes) + " there.")
			}
		case outcome = <-process.Done:
			ended = true
			end := capture.End{PID: process.PID, Status: &outcome.Status, Signal: outcome.SignalName()}
			for _, user := range users.Stop() {
				end.Unseen = append(end.Unseen, spool.Process{PID: user.PID, Name: user.Name})
			}
			t.finish(recording, end)
			return outcome
		}
	}
}

// prepare starts the capture, and sets the command up to be recorded.
func (t *traceCommand) prepare(cmd *exec.Cmd, maxBytes int64) (*recorder.Recorder, error) {
	library, err := t.agentPath()
	if err != nil {
		return nil, err
	}
	info := capture.Info{Command: cmd.Args, Started: time.Now().Truncate(time.Second), Tool: version(), BootNanos: time.Now().UnixNano() - spool.Now()}
	t.job = ranks.Detect(os.Getenv, cmd.Args)
	info.Job = t.job
	options := recorder.Options{Info: info, MaxBytes: maxBytes, Model: replay.Model(ledger.Watch{}), Claimed: ranks.Retire}
	var recording *recorder.Recorder
	t.name = cmp.Or(t.output, captureName(cmd.Args)+".gpumem")
	switch {
	case t.job != nil:
		t.job.StartedNanos = time.Now().UnixNano()
		recording, t.output, err = ranks.Create(t.name, options, t.output == "")
	case t.output != "":
		recording, err = recorder.Create(t.output, options)
	default:
		recording, t.output, err = recorder.CreateKeeping(t.name, options)
	}
	if err != nil {
		return nil, err
	}
	cmd.Env = append(agent.Preload(cmd.Env, library), recording.Environment()...)
	if t.spillBytes > 0 {
		allowed, err := recording.Spool().AllowSpill(t.spillBytes)
		if err != nil {
			recording.Discard()
			return nil, err
		}
		cmd.Env = append(cmd.Env, allowed)
	}
	return recording, nil
}

// captureName is the program's name, or for an interpreter its script's.
func captureName(args []string) string {
	script := max(slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ".py") }), 0)
	return strings.TrimSuffix(filepath.Base(args[script]), ".py")
}
