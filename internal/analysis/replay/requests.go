package replay

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
)

// Opener replays one capture from its start.
type Opener func(ledger.Watch) (*Run, error)

// Demand is what one process asked of one device.
type Demand struct {
	*allocator.Requests
	// Process and Account know nothing of tensors, beyond what a checkpoint held.
	Process *Process
	Account *ledger.Account
	// Check is the replay of the recorded settings.
	Check allocator.Outcome
}

// TotalBytes is the device's, as the process saw it, or 0 if that isn't known.
func (d Demand) TotalBytes() int64 {
	return *cmp.Or(d.Account.LeaseBytes, d.Account.Device.TotalBytes, new(int64))
}

// RunningAtStartOf reports whether d's process was on other's device when other's began. It is true of d itself.
func (d Demand) RunningAtStartOf(other Demand) bool {
	a, b := d.Account, other.Account
	sameDevice := a.Device.UUID == b.Device.UUID && a.Index() == b.Index()
	return a == b || sameDevice && d.Process.Start <= other.Process.Start && d.Process.Time >= other.Process.Start
}

// Demands reads a run's requests, which no other replay keeps.
func Demands(open Opener, keepStacks bool) (*Run, []Demand, error) {
	collector := allocator.Collector{KeepStacks: keepStacks}
	run, err := open(collector.Watch())
	if err != nil {
		return nil, nil, err
	}
	var demands []Demand
	for _, p := range run.Processes {
		for _, a := range p.Devices() {
			d := Demand{Requests: collector.Finish(p.Process, a, p.fatalFailure(a)), Process: p, Account: a}
			d.Check = d.Requests.Check(d.TotalBytes())
			demands = append(demands, d)
		}
	}
	return run, demands, nil
}

// fatalFailure returns the lack of memory that a process didn't get past, or nil.
func (p *Process) fatalFailure(a *ledger.Account) *ledger.Failure {
	for _, f := range slices.Backward(p.Failures) {
		if f.OutOfMemory() && f.Device == a.Ordinal {
			if p.GotPast(f) {
				return nil
			}
			return f
		}
	}
	return nil
}

// DemandOf reads the capture again, once, for an account's requests. It returns false if that can't be done.
func (r *Run) DemandOf(p *Process, a *ledger.Account) (Demand, bool) {
	if r.Reopen != nil {
		_, r.demands, _ = Demands(r.Reopen, false) // without them, findings fall back on estimates
		r.Reopen = nil
	}
	at := slices.IndexFunc(r.demands, func(d Demand) bool { return d.Process.Stream.Name == p.Stream.Name && d.Account.Ordinal == a.Ordinal })
	if at < 0 {
		return Demand{}, false
	}
	return r.demands[at], true
}
