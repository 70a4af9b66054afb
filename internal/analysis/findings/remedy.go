package findings

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
)

// Remedy is a change that would help.
type Remedy struct {
	Change Change
	// Place is where to make it, and Amount a figure that goes with it. Each change says if it has them.
	Place  *callsite.Place
	Amount int64
	// SavesBytes is the room that it makes, or nil if that isn't known.
	SavesBytes *int64
	Basis      Basis
	// Enough is nil if it isn't known, or if nothing ran out.
	Enough *bool
}

// Basis says how a saving is known.
type Basis string

// The bases.
const (
	Measured  Basis = "measured"
	Replayed  Basis = "replayed"
	Estimated Basis = "estimated"
)

// Change is something that a user can do.
type Change int

// The changes.
const (
	SmallerBatch   Change = iota // Amount is the divisor
	FewerSequences               // likewise
	Checkpointing
	ChunkedLoss
	Autocast
	HalfWeights
	NoGrad         // Place
	NoGradOrDetach // Place; it isn't known whether a backward pass was to come
	FusedOptimizer
	LeanerOptimizer
	SmallerWeights
	FreeTensors  // Place
	FreeBuffers  // Place
	FreeAnything // Amount, in bytes
	StopKeeping  // Place
	GatherOnHost // Place
	TrainerGathersOnHost
	BreakCycle   // Place
	ReuseStreams // Place
	CapPlanCache
	CollectShared // Place
	ExpandableSegments
	DefaultSettings
	AllocateLongLivedFirst
	StaticCache
	EmptyCache // Place, if something else needs the room
	SharePool
	SmallerGraphs
	LowerStackLimit // Place, and Amount the bytes a thread
	ShrinkFrame     // Amount, likewise
	WaitForOthers
	ChooseDeviceFirst // Place
	RaiseLease        // Amount, in bytes
	RaiseFraction
	LiftLimit
	SmallerRequest    // Place
	StopKeepingArrays // Place
	GrowJAXPool
	RaiseJAXFraction
	EmptyCuPyPool // Place
)

func measured(change Change, place *callsite.Place, bytes int64) Remedy {
	return Remedy{Change: change, Place: place, SavesBytes: &bytes, Basis: Measured}
}

func estimated(change Change, place *callsite.Place, bytes int64) Remedy {
	return Remedy{Change: change, Place: place, SavesBytes: &bytes, Basis: Estimated}
}

func (r Remedy) with(amount int64) Remedy {
	r.Amount = amount
	return r
}

// rank keeps the order given, but puts those that are known not to be enough last, the largest first.
func rank(remedies []Remedy) []Remedy {
	const most = 6
	shortfall := func(r Remedy) int64 {
		if r.Enough == nil || *r.Enough || r.SavesBytes == nil {
			return -1 << 62
		}
		return -*r.SavesBytes
	}
	slices.SortStableFunc(remedies, func(a, b Remedy) int { return cmp.Compare(shortfall(a), shortfall(b)) })
	return remedies[:min(len(remedies), most)]
}
