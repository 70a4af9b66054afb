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
	"slices"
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
	detach(cmd)
	err = cmd.Start()
	if err != nil {
		return Trial{}, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says how it ended
		close(exited)
	}()
	trial := Trial{Value: value}
	r.await(ctx, &trial, capture, exited)
	end(marker, cmd.Process.Pid)
	<-exited
	if ctx.Err() != nil {
		return trial, context.Cause(ctx)
	}
	err = trial.judge(capture, r.LimitBytes)
	switch status := cmd.ProcessState.ExitCode(); {
	case !trial.Fits:
		return trial, nil
	case status != 0 && !trial.Ended:
		return trial, &Failed{value, status, lastLines(output.Name())}
	case len(trial.Demands) == 0:
		return trial, cmp.Or(err, errors.New("the command wasn't seen to use a GPU"))
	}
	return trial, nil
}

// await returns when a trial ends, is steady, or has gone over and is still running, as one that retries or hangs is.
func (r Runner) await(ctx context.Context, trial *Trial, capture string, exited <-chan struct{}) {
	const patience, ticksOver = 5 * time.Second, 8
	follower, watch, over := replay.Follow(capture, patience), steadiness{}, 0
	for ticks := time.Tick(interval); !trial.Ended; {
		select {
		case <-exited:
			return
		case <-ctx.Done():
			return
		case now := <-ticks:
			run, err := follower.Next()
			if err != nil || !run.Live { // there is no capture while the trial waits for its lease
				continue
			}
			over++
			if !slices.ContainsFunc(run.Processes, func(p *replay.Process) bool { return wentOver(p, r.LimitBytes) }) {
				over = 0
			}
			trial.Ended = over > ticksOver || over == 0 && !r.Whole && watch.steady(run, now)
			trial.Trained = slices.ContainsFunc(run.Processes, func(p *replay.Process) bool { return p.Flow.Passes > 0 })
		}
	}
}

// end stops every process that is in a trial's session, or has its marker in its environment.
func end(marker string, session int) {
	const grace, giveUp = 5 * time.Second, 30 * time.Second
	system, warned := host.At(""), map[int]bool{}
	for start, left := time.Now(), true; left && time.Since(start) < giveUp; time.Sleep(20 * time.Millisecond) {
		left = false
		for _, pid := range system.PIDs() {
			stat, err := system.Stat(pid)
			if err != nil || stat.Session != session && !system.HasInEnvironment(pid, marker+"\x00") {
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
