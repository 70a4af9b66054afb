// Package findings holds the checks. Each looks at a replayed run, and returns what a user should act on,
// as data. Package words puts that into sentences.
package findings

import (
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/replay"
)

// Kind is a finding's name in JSON and for --fail-on.
type Kind string

// The kinds of finding.
const (
	KindOOM       Kind = "oom"
	KindOverflow  Kind = "overflow"
	KindGrowth    Kind = "growth"
	KindLeak      Kind = "leak"
	KindNoGPUWork Kind = "no-gpu-work"
	KindWaste     Kind = "waste"
	KindImbalance Kind = "imbalance"
)

// IsFault is false for the kinds that may be by design.
func (k Kind) IsFault() bool { return k != KindWaste && k != KindImbalance }

// Kinds lists them, most urgent first.
var Kinds = []Kind{KindOOM, KindOverflow, KindGrowth, KindLeak, KindNoGPUWork, KindImbalance, KindWaste}

// Finding is one result of a check.
type Finding struct {
	Kind Kind
	// PID is 0, and Rank nil, if it isn't known.
	PID  int
	Rank *int64
	// Ranks lists all that have it, if it is of a job of several. The rest of it is then Rank's.
	Ranks []int64
	// First is set for the lack of memory that came before any other in such a job.
	First bool
	// Fatal marks the failure that a process didn't get past.
	Fatal bool
	// Seq is that of the moment that it is about, or 0 if it is about none.
	Seq int64
	// Cause is for a lack of memory.
	Cause Cause
	// Place and Bytes say where and how much, and are nil where that doesn't apply or isn't known.
	Place                    *callsite.Place
	Bytes, BytesPerIteration *int64
	Holder                   Holder
	// Remedies are best first.
	Remedies []Remedy
	// Evidence points to one of this package's types, each of which belongs to one check.
	Evidence any
}

// Check looks for one thing. It has one of the functions, and All fills in its findings' kind and PID.
type Check struct {
	Kind       Kind
	PerProcess func(*replay.Process) []Finding
	PerDevice  func(*Scope) []Finding
	// PerRun is only for a run that has ended.
	PerRun func(*replay.Run) []Finding
}

// Checks are all that run.
var Checks = []Check{
	{Kind: KindOOM, PerDevice: outOfMemory},
	{Kind: KindOOM, PerDevice: spilled},
	{Kind: KindOverflow, PerProcess: faults},
	{Kind: KindGrowth, PerDevice: steadyGrowth},
	{Kind: KindGrowth, PerProcess: bufferSteps},
	{Kind: KindGrowth, PerProcess: stackSteps},
	{Kind: KindLeak, PerProcess: neverFreed},
	{Kind: KindNoGPUWork, PerRun: noGPUWork},
	{Kind: KindWaste, PerDevice: unusedGraphs},
	{Kind: KindWaste, PerDevice: garbage},
	{Kind: KindWaste, PerDevice: excessCache},
	{Kind: KindWaste, PerDevice: idleCache},
	{Kind: KindWaste, PerDevice: manyWorkspaces},
	{Kind: KindWaste, PerDevice: unneededStack},
	{Kind: KindWaste, PerDevice: idleContext},
}

// All runs every check, and returns the findings most urgent first.
func All(run *replay.Run) (all []Finding) {
	keep := func(c Check, pid int, rank *int64, found []Finding) {
		for _, f := range found {
			f.Kind, f.PID, f.Rank = c.Kind, pid, rank
			all = append(all, f)
		}
	}
	for _, p := range run.Processes {
		scopes := scopesOf(run, p)
		for _, c := range Checks {
			if c.PerProcess != nil {
				keep(c, p.PID, p.Placement.Rank, c.PerProcess(p))
			}
			for _, s := range scopes {
				if c.PerDevice != nil {
					keep(c, p.PID, p.Placement.Rank, c.PerDevice(s))
				}
			}
		}
	}
	for _, c := range Checks {
		if c.PerRun != nil && run.End != nil {
			keep(c, run.End.PID, nil, c.PerRun(run))
		}
	}
	slices.SortStableFunc(all, ByUrgency)
	return all
}

// ByUrgency compares findings' kinds.
func ByUrgency(a, b Finding) int { return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind) }
