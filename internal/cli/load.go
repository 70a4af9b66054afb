package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/trace/spool"
	"github.com/gpumem/gpumem/internal/view/words"
)

func atFlag(cmd *cobra.Command, at *string, standard string) {
	cmd.Flags().StringVar(at, "at", standard, "the `MOMENT`: peak, exit, oom, tensors, or a mark, step or phase, as in step#2 or backward")
	completeWith(cmd, "at", append([]string{replay.AtPeak, replay.AtExit, replay.AtOOM, replay.AtTensors}, ledger.PhaseMoments...)...)
}

// load replays a capture or a snapshot, and reports on one moment.
func (a *app) load(from source, at string) (*words.Report, error) {
	run, err := a.opener(from, os.Stdin)(replay.WatchFor(at))
	if err != nil {
		return nil, err
	}
	r, err := report.New(run, at)
	if err != nil {
		return nil, err
	}
	return words.Describe(from.narrow(r)), nil
}

// source is what some arguments name. pid is 0 unless that is a running traced process.
type source struct {
	// path is the first argument, and others the rest.
	path   string
	others []string
	pid    int
	// files is empty unless they are capture files.
	files ranks.Set
}

// single returns the path of a source that is one file.
func (s source) single() string {
	if len(s.files) > 0 {
		return s.files[0].Path
	}
	return s.path
}

// sourceOf prefers a file to a process of the same name.
func sourceOf(arguments ...string) (source, error) {
	pid, err := strconv.Atoi(arguments[0])
	if _, missing := os.Stat(arguments[0]); err != nil || missing == nil || len(arguments) > 1 {
		return jobOf(arguments)
	}
	return running(pid)
}

func running(pid int) (source, error) {
	live, err := spool.Of(pid)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return source{}, fmt.Errorf("there is no process or file %d", pid)
	case errors.Is(err, fs.ErrPermission):
		return source{}, fmt.Errorf("process %d is another user's, and a running capture is private", pid)
	case err != nil:
		return source{}, err
	case live == "":
		return source{}, fmt.Errorf("process %d isn't being traced, or hasn't used a GPU yet. Record it with \"gpumem attach %[1]d\"; \"gpumem\" lists GPU users' PIDs", pid)
	}
	return source{path: live.Capture(), pid: pid}, nil
}

// moment returns the one that --at gives. A process is shown as it is now, unless the flag was given.
func (s source) moment(cmd *cobra.Command, at string) string {
	if s.pid != 0 && !cmd.Flags().Changed("at") {
		return replay.AtExit
	}
	return at
}

// narrowRun returns the run with only the process that it names, if it names one. Findings need the others too.
func (s source) narrowRun(run *replay.Run) *replay.Run {
	if s.pid == 0 {
		return run
	}
	own := *run
	own.Processes = slices.DeleteFunc(slices.Clone(run.Processes), func(p *replay.Process) bool { return p.PID != s.pid || p.Stream.Ended })
	return &own
}

// narrow drops the capture's other processes, if it names one.
func (s source) narrow(r *report.Report) *report.Report {
	if s.pid != 0 {
		r.KeepOnly(s.pid)
	}
	return r
}
