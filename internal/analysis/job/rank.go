package job

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Rank is a few figures of one rank, on the GPU where it took most.
type Rank struct {
	Number int64
	ledger.Placement
	// File is the caller's number for its capture.
	File, PID    int
	Device, UUID string
	Outcome      Outcome
	// PeakBytes is the driver's figure if Measured, and otherwise what could be computed.
	PeakBytes int64
	Measured  bool
	// HeldBytes leaves out the allocators' cache. It, Roles and the shares are at the tensors' peak, if there are any.
	HeldBytes, TensorBytes int64
	Roles                  [roles.Count]int64

	shares    map[Source]int64
	launches  int64
	pipelined bool
	// weightsFrom is the site that has most of the weights.
	weightsFrom Source
}

// Source is a call site, or else a line of the ledger.
type Source struct {
	callsite.Site
	Line string
}

// Outcome is how a rank's recording ended.
type Outcome int

// The outcomes. A rank that didn't call exit, in a job that failed, is Killed.
const (
	Finished Outcome = iota
	Running
	Failed
	Killed
	Cut
	OutOfMemory
)

func outcomeOfCapture(run *replay.Run) Outcome {
	switch {
	case slices.ContainsFunc(run.Parts, func(part *replay.Run) bool { return outcomeOfCapture(part) == Cut }):
		return Cut
	case run.Live && run.Elsewhere == nil:
		return Running
	case run.End == nil || run.End.Status == nil || run.Partial() && run.Missing == 0:
		return Cut
	case run.End.Signal != "":
		return Killed
	case *run.End.Status != 0:
		return Failed
	}
	return Finished
}

func outcomeOf(r *report.Report, p *replay.Process) Outcome {
	run := r.Run
	if at := slices.IndexFunc(run.Parts, func(part *replay.Run) bool { return slices.Contains(part.Processes, p) }); at >= 0 {
		run = run.Parts[at]
	}
	whole, status := outcomeOfCapture(run), p.Status()
	switch {
	case whole == Cut && (run.End == nil || run.End.Status == nil || !p.Whole()):
		return Cut
	case ranOut(r, p):
		return OutOfMemory
	case whole == Running && !p.Stream.Ended:
		return Running
	case whole == Killed && p.Exit == nil, whole == Failed && status == nil:
		return Killed
	case status != nil && *status != 0:
		return Failed
	}
	return Finished
}

func ranOut(r *report.Report, p *replay.Process) bool {
	for _, f := range r.Findings {
		if f.Fatal && f.PID == p.PID && f.Rank == p.Placement.Rank {
			return true
		}
	}
	return false
}

func ranksOf(file int, r *report.Report) (ranks []*Rank, uses []use) {
	for _, p := range r.Run.Processes {
		devices := p.Devices()
		for _, a := range devices {
			uses = append(uses, useOf(r, p, a))
		}
		if p.Placement.Rank == nil || len(devices) == 0 {
			continue
		}
		a := slices.MaxFunc(devices, func(a, b *ledger.Account) int { return cmp.Compare(p.PeakOf(a).Total(), p.PeakOf(b).Total()) })
		rank := &Rank{
			Number: *p.Placement.Rank, Placement: p.Placement, File: file, PID: p.PID, Device: a.Device.Name, UUID: a.Device.UUID, Outcome: outcomeOf(r, p),
			PeakBytes: p.PeakOf(a).Total(), Measured: a.Known(), launches: p.Launches(), pipelined: isPipelined(p),
		}
		rank.divide(p, a)
		ranks = append(ranks, rank)
	}
	return ranks, uses
}

func isPipelined(p *replay.Process) bool {
	for _, f := range p.PythonFrames {
		for _, library := range []string{"torch/distributed/pipelin", "/pipeline_parallel/", "deepspeed/runtime/pipe/"} {
			if strings.Contains(f.File, library) {
				return !usesNoPipelining(p)
			}
		}
	}
	return false
}

// Megatron's module of schedules also has the one for a job that has no pipeline.
func usesNoPipelining(p *replay.Process) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.PythonFrames)), func(f callsite.PythonFrame) bool { return strings.Contains(f.Function, "no_pipelining") })
}

func (r *Rank) divide(p *replay.Process, a *ledger.Account) {
	const mostShares = 64
	m := p.TensorPeakOf(a)
	if m.TensorBytes == 0 {
		m = p.PeakOf(a)
	}
	shares, weights := map[Source]int64{}, map[Source]int64{}
	var sums roles.Sums
	for _, b := range p.BuffersAt(a, m) {
		if b.IsTensor() {
			sums.Add(*b.Use, b.Buffer)
		}
		if b.IsTensor() && b.Use.Role == roles.Weights {
			weights[Source{Site: b.Place.Site}] += b.Bytes
		}
		if b.IsTensor() || b.IsOutside() || b.Charged() && m.TensorBytes == 0 {
			shares[Source{Site: b.Place.Site}] += b.Bytes
		}
	}
	for _, l := range report.LinesAt(p, a, m)[1:] {
		if l.Bytes != nil && *l.Bytes > 0 {
			shares[Source{Line: l.Name}] = *l.Bytes
		}
	}
	sums.Settle(m.TensorBytes)
	r.TensorBytes, r.Roles, r.shares, r.weightsFrom = m.TensorBytes, sums.Bytes, map[Source]int64{}, largest(weights)
	for i, source := range bySize(shares) {
		r.HeldBytes += shares[source]
		if i < mostShares {
			r.shares[source] = shares[source]
		}
	}
}

func bySize(shares map[Source]int64) []Source {
	return slices.SortedFunc(maps.Keys(shares), func(a, b Source) int {
		if order := cmp.Compare(shares[b], shares[a]); order != 0 {
			return order
		}
		return cmp.Compare(a.Line+a.String(), b.Line+b.String())
	})
}

func largest(shares map[Source]int64) Source { return append(bySize(shares), Source{})[0] }
