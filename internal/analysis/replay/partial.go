package replay

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Partial reports whether some of the run wasn't seen, or is yet to come.
func (r *Run) Partial() bool {
	if r.Missing > 0 || slices.ContainsFunc(r.Parts, (*Run).Partial) {
		return true
	}
	if r.Live || r.Damage != nil || r.Import != nil && r.Import.Gaps {
		return true
	}
	if end := r.End; end != nil {
		neverLoaded := !end.Agent.InCommand && len(r.Processes) == 0
		// A recorder that was killed couldn't watch for processes that escaped the agent.
		unwatched := end.Status == nil && !r.Info.Attached && !slices.ContainsFunc(r.Processes, (*Process).UsedGPU)
		blind := r.Info.Attached && !slices.ContainsFunc(r.Processes, (*Process).UsedGPU)
		if neverLoaded || blind || unwatched || end.Agent.Lost || end.Agent.OtherUser || end.WriteError != "" || len(end.Survivors)+len(end.Unseen) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(r.Processes, func(p *Process) bool {
		s := p.Stream
		cut := s.Head.Stopped != 0 || s.ReadError != "" || s.ReplayError != ""
		return cut || !s.Ended && p.UsedGPU() || slices.ContainsFunc(p.Devices(), (*ledger.Account).Foreign) || p.BypassedBytes() > 0
	})
}

// BypassedBytes returns what an attached process took through pointers that the agent didn't find,
// or 0 if that is no more than the driver may take for itself.
func (p *Process) BypassedBytes() (bytes int64) {
	const least = 64 << 20
	if !p.Earlier.Attached {
		return 0
	}
	for _, a := range p.Devices() {
		if most := max(p.PeakOf(a).Unexplained, p.ExitOf(a).Unexplained); most >= least {
			bytes += most
		}
	}
	return bytes
}

// UnrecordedSurvivors lists the processes that outlived the command, and have no stream that says so.
func (r *Run) UnrecordedSurvivors() []spool.Process {
	return slices.DeleteFunc(slices.Clone(r.End.Survivors), func(survivor spool.Process) bool {
		return slices.ContainsFunc(r.Processes, func(p *Process) bool { return !p.Stream.Ended && (p.PID == survivor.PID || survivor.PID == 0) })
	})
}
