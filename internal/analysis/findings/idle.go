package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
)

// NoGPUWork is a run that launched nothing, though all of it was seen.
type NoGPUWork struct {
	// HadContext and LoadedDriver say how far it got.
	HadContext, LoadedDriver bool
	CopiedBytes              int64
	// Failure is the last call that failed, if any did.
	Failure *ledger.Failure
	// Signal names the one that killed the command, if one did.
	Signal string
}

func noGPUWork(run *replay.Run) []Finding {
	if !run.End.Agent.InCommand || run.Partial() || run.Info.Attached {
		return nil
	}
	e := &NoGPUWork{LoadedDriver: run.End.Agent.Driver, Signal: run.End.Signal}
	for _, p := range run.Processes {
		if p.Counters.Launches > 0 || !p.Stream.Ended {
			return nil
		}
		e.CopiedBytes += p.Counters.ToDeviceBytes + p.Counters.ToHostBytes + p.Counters.OtherCopyBytes
		for _, a := range p.Accounts {
			e.HadContext = e.HadContext || a.HadContext
		}
		for _, f := range p.Failures {
			if f.OutOfMemory() {
				return nil // which is the better explanation
			}
			e.Failure = f
		}
	}
	return []Finding{{Evidence: e}}
}
