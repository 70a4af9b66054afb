package words

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// named writes, for example, "PID 7 (sleep) and 2 more".
func named(processes []spool.Process) string {
	text := "A process"
	if first := processes[0]; first.PID != 0 {
		text = fmt.Sprintf("PID %d (%s)", first.PID, first.Name)
	}
	if len(processes) > 1 {
		text += fmt.Sprintf(" and %d more", len(processes)-1)
	}
	return text
}

// warningList holds each sentence once.
type warningList []string

func (w *warningList) add(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*w, text) {
		*w = append(*w, text)
	}
}

// warnings says what a run's recording lacks.
func warnings(run *replay.Run, at string) (w warningList) {
	if run.Missing > 0 {
		w.add("The job has %s that can't be found.", size.Plural(run.Missing, "more capture"))
	}
	if len(run.Parts) > 0 {
		for _, part := range run.Parts {
			for _, text := range warnings(part, at) {
				w.add("%s", text)
			}
		}
		return w
	}
	if run.Damage != nil {
		w.damage(run.Damage)
	}
	if e := run.Elsewhere; e != nil {
		w.add("It was recorded on %s, and from here gpumem can't tell whether that run has ended. Keep %s beside it.", cmp.Or(e.Host, "another machine"), e.Spool)
	}
	if watch := replay.WatchFor(at); run.Thinned && watch.Mark != "" && watch.Occurrence == 0 {
		w.add("The capture was thinned, so this is the highest %q of those that it kept.", watch.Mark)
	}
	if run.Import != nil {
		w.snapshot(run.Import, run.Processes[0])
	}
	if run.End != nil {
		w.end(run.End, run.UnrecordedSurvivors())
		if run.End.Status == nil && run.End.PID == 0 {
			w.add("gpumem was killed during the run, so the command's exit status isn't known.")
		}
		if run.Info.Attached && !slices.ContainsFunc(run.Processes, (*replay.Process).UsedGPU) {
			w.add("The process wasn't seen to use CUDA. If it is a launcher, attach to one of its workers: \"gpumem\" lists their PIDs.")
		}
	}
	for _, p := range run.Processes {
		w.process(p, run.End != nil)
	}
	return w
}

func (w *warningList) snapshot(s *capture.Import, p *replay.Process) {
	switch {
	case s.Entries <= 1:
		w.add("The snapshot has no history, so only its last moment is known. For peaks, lines and leaks, call torch.cuda.memory._record_memory_history() at the start.")
	case p.BeganLate():
		w.add("The snapshot's history begins late, or was cut to its last %s. Steps are counted from there, and an earlier peak may have been higher.", size.Plural(s.Entries, "record"))
	}
	if s.Gaps {
		w.add("The snapshot's history has gaps, as with skip_actions, so its figures may be wrong.")
	}
}

func (w *warningList) damage(d *capture.Damage) {
	switch d.Kind {
	case capture.Truncated:
		w.add("The capture is truncated, so this is only the first part of the run.")
	case capture.Unreadable:
		w.add("The capture can't be read past byte %s (%v), so this is only the first part of the run.", size.Count(d.Offset), d.Err)
	case capture.Private:
		w.add("The run is still going, or its recorder was killed. Its latest events are in %s, which only its owner can read.", d.Spool)
	case capture.Abandoned:
		w.add("Its recorder was killed, and the file hasn't been completed. Keep %s beside it.", d.Spool)
	}
}

func (w *warningList) end(end *capture.End, unrecorded []spool.Process) {
	switch {
	case end.Agent.InCommand:
	case end.Agent.InChild:
		w.add("The agent didn't load into the command itself, which may be static or setuid. Only its children were recorded.")
	default:
		w.add("The agent never loaded, so nothing is known of this run. A static or setuid program ignores LD_PRELOAD.")
	}
	if end.Agent.Lost {
		w.add("A process couldn't be recorded at all. The disk may be full, or its limit on file size too low.")
	}
	if end.Agent.OtherUser {
		w.add("A process changed to another user, so what it did next wasn't recorded. Change user first, and then run gpumem.")
	}
	if len(end.Unseen) > 0 {
		w.add("%s used a GPU unrecorded, as a program does if it is static or setuid, or its environment was cleared.", named(end.Unseen))
	}
	if len(unrecorded) > 0 {
		w.add("%s outlived the command, so any later use of a GPU is missing. Have the command wait for its children.", named(unrecorded))
	}
	if end.WriteError != "" {
		w.add("The capture file lacks part of the run: %s.", end.WriteError)
	}
}

func (w *warningList) process(p *replay.Process, runEnded bool) {
	if errno := syscall.Errno(p.Stream.Head.Stopped); errno != 0 {
		const backlog = 105 // Linux's ENOBUFS
		reason := errno.Error()
		if errno == backlog {
			reason = "nothing was taking its events away"
		}
		w.add("PID %d ran on, but its recording stopped after %s (%s). Later memory is missing.", p.PID, p.Elapsed(p.Time), reason)
	} else if runEnded && !p.Stream.Ended {
		w.add("PID %d outlived the command, and what it did later is missing.", p.PID)
	}
	if p.Stream.ReadError != "" {
		w.add("The later events of PID %d couldn't be read (%s), and are missing.", p.PID, p.Stream.ReadError)
	}
	if p.Stream.ReplayError != "" {
		w.add("gpumem failed to replay PID %d past %s, which is a bug (%s). Later memory is missing.", p.PID, p.Elapsed(p.Time), p.Stream.ReplayError)
	}
	if bytes := p.BypassedBytes(); bytes > 0 {
		w.add("PID %d took %s through calls that attaching can't see, such as those of ctypes. Run it under \"gpumem trace\".", p.PID, size.Format(bytes))
	}
	for _, a := range p.Devices() {
		if a.Device.Unseen() {
			continue // its entry has a note
		}
		if a.Foreign() {
			w.add("PID %d made PyTorch tensors without CUDA's driver, as a ROCm build does. That isn't supported: only tensors are known.", p.PID)
		} else if !a.Device.Modelled() {
			w.add("%s has no figure for a process, so only buffers are known. It may commit them earlier than shown.", a.Device.Name)
		} else if a.HadContext && !a.Read {
			w.add("NVML gave no figure for PID %d, as under WSL2 or with an older driver in a container. Only computed lines are known.", p.PID)
		}
	}
	for _, note := range p.Notes {
		w.add("%s", note)
	}
}
