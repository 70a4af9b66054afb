package vary

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/host"
)

// interval is how often a trial is looked at.
const interval = 250 * time.Millisecond

// Runner runs trials, each as "gpumem run --enforce -- gpumem trace -- COMMAND".
type Runner struct {
	// Program is gpumem itself, and GPU what its -i takes.
	Program, GPU string
	LimitBytes   int64
	// Command has Placeholder wherever the value goes.
	Command     []string
	Placeholder string
	// Whole lets each trial finish.
	Whole bool
}

// Failed is a trial that failed with memory to spare. Output is the end of what it wrote.
type Failed struct {
	Value  int64
	Status int
	Output string
}

func (f *Failed) Error() string {
	return strings.TrimSpace(fmt.Sprintf("with %d, the command failed with status %d, and not for want of GPU memory:\n%s", f.Value, f.Status, f.Output))
}

// Run runs one, and leaves none of its processes behind.
func (r Runner) Run(ctx context.Context, value int64) (Trial, error) {
	directory, err := os.MkdirTemp("", "gpumem-trial-")
	if err != nil {
		return Trial{}, err
	}
	defer func() { _ = os.RemoveAll(directory) }()
	output, err := os.Create(filepath.Join(directory, "output"))
	if err != nil {
		return Trial{}, err
	}
	defer func() { _ = output.Close() }()
	capture, marker := filepath.Join(directory, "trial.gpumem"), "GPUMEM_TRIAL="+rand.Text()
	args := []string{"run", "-q", "-i", r.GPU, "--enforce", "--mem", fmt.Sprint(r.LimitBytes), "--", r.Program, "trace", "-q", "-o", capture, "--"}
	for _, arg := range r.Command {
		args = append(args, strings.ReplaceAll(arg, r.Placeholder, strconv.FormatInt(value, 10)))
	}
	cmd := exec.Command(r.Program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker), output, output
	err = cmd.Start()
	if err != nil {
		return Trial{}, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says how it ended
		close(exited)
	}()
	trial := Trial{Value: value, Ended: r.await(ctx, capture, exited)}
	end(marker)
	<-exited
	if ctx.Err() != nil {
		return trial, context.Cause(ctx)
	}
	return judge(trial, capture, cmd.ProcessState.ExitCode(), output.Name())
}

// await returns true if the trial's memory became steady before it ended.
func (r Runner) await(ctx context.Context, capture string, exited <-chan struct{}) bool {
	const patience = 5 * time.Second
	follower, watch := replay.Follow(capture, patience), steadiness{}
	for ticks := time.Tick(interval); ; {
		select {
		case <-exited:
			return false
		case <-ctx.Done():
			return false
		case now := <-ticks:
			if r.Whole {
				continue
			}
			// There is no capture while the trial waits for its lease.
			if run, err := follower.Next(); err == nil && run.Live && watch.steady(run, now) {
				return true
			}
		}
	}
}

// end stops every process that has a trial's marker in its environment, whatever group or session it has moved to.
func end(marker string) {
	const grace, giveUp = 5 * time.Second, 30 * time.Second
	system, warned := host.At(""), map[int]bool{}
	for start, left := time.Now(), true; left && time.Since(start) < giveUp; time.Sleep(20 * time.Millisecond) {
		left = false
		for _, pid := range system.PIDs() {
			if !system.HasInEnvironment(pid, marker+"\x00") {
				continue
			}
			left = true
			process, _ := os.FindProcess(pid) // this never fails on Unix, and one that has gone needs no signal
			if time.Since(start) > grace {
				_ = process.Kill()
			} else if !warned[pid] {
				_ = process.Signal(syscall.SIGTERM)
			}
			warned[pid] = true
			_ = process.Release()
		}
	}
}

func judge(trial Trial, capture string, status int, outputPath string) (Trial, error) {
	var demands []replay.Demand
	var err error
	if open := replay.File(capture); open != nil {
		_, demands, err = replay.Demands(open, true)
	}
	trial.Fits = true
	for _, d := range demands {
		if d.Account.HadContext || d.Died {
			trial.Demands, trial.Fits = append(trial.Demands, d), trial.Fits && !d.Died
			trial.PeakBytes += d.Process.PeakOf(d.Account).Total()
		}
	}
	switch {
	case !trial.Fits:
		return trial, nil
	case status != 0 && !trial.Ended:
		return trial, &Failed{trial.Value, status, lastLines(outputPath)}
	case len(trial.Demands) == 0:
		return trial, cmp.Or(err, errors.New("the command wasn't seen to use a GPU"))
	}
	return trial, nil
}

func lastLines(path string) string {
	const mostBytes, mostLines = 2000, 8
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-mostBytes, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(file)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(len(lines)-mostLines, 0):], "\n")
}
