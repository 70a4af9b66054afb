package findings

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// OutOfMemory is a call that failed for want of memory. A nil figure is unknown.
type OutOfMemory struct {
	*ledger.Failure
	Place   *callsite.Place
	GPU     ledger.Device
	Request Request
	Cause   Cause
	Outcome Outcome
	// Iteration is the marks', or 0.
	Iteration int64
	// Limit is what the call came up against, LimitBytes its size, and RoomBytes what was left under it.
	Limit                 Limit
	LimitBytes, RoomBytes *int64
	// NeededBytes is what the call needed, and ShortBytes how much more would have had to be free.
	NeededBytes, ShortBytes *int64
	// PassShortBytes is the same for the rest of its training pass, going by the last one.
	PassShortBytes *int64
	// LargestStack is the most bytes a thread that would have fitted, if the stack pool had to grow.
	LargestStack int64
	// Held is what the process had, and OthersBytes what the rest of the machine had, or 0 if that isn't known.
	Held        replay.Buffers
	OthersBytes int64
	Cache       allocator.Cache
	Tensors     TensorUse
	// Pools is nil unless the process has JAX's or CuPy's arrays.
	Pools *Pools
	// SpillLimitBytes is 0 without --spill.
	SpillLimitBytes int64
	// CreatedAt is the place of the OpenCL object that couldn't be committed.
	CreatedAt *callsite.Place
}

// Limit is what bounds a process's memory.
type Limit int

// The limits.
const (
	Card Limit = iota
	Lease
	Fraction
	UnknownLimit // the driver refused, though the card had room
	JAXPool
)

// Request is what the memory was wanted for.
type Request int

// The requests.
const (
	ForOther Request = iota
	ForNoDevice
	ForHostMemory
	ForFirstUse // of an OpenCL object
	ForLaunch
	ForStackLimit
	ForTensor
	ForContext
	ForBuffer
)

// Cause is the thing to change. It is empty if the evidence doesn't say.
type Cause string

// The causes.
const (
	CauseSize          Cause = "size"
	CauseLimit         Cause = "limit"
	CauseStack         Cause = "stack"
	CauseTensors       Cause = "tensors"
	CauseFragmentation Cause = "fragmentation"
	CauseOtherProcess  Cause = "other-process"
	CauseOutside       Cause = "outside"
	CauseCache         Cause = "cache"
	CausePrivatePools  Cause = "private-pools"
)

// Outcome is what the process did next.
type Outcome int

// The outcomes.
const (
	Died Outcome = iota
	Recovered
	RanOutAgain
	ExitedWell // with no more GPU work
)

// outOfMemory explains each failure, the last first.
func outOfMemory(s *Scope) (found []Finding) {
	var later *OutOfMemory
	for _, f := range slices.Backward(s.Failures) {
		if !f.OutOfMemory() || f.Device != s.Account.Ordinal || s.isTrial(f) || s.isPoolsRetry(f) {
			continue
		}
		e := s.explain(f)
		// One operation may make several calls, which all fail.
		if later != nil && e.Outcome == RanOutAgain && later.Place.Site == e.Place.Site && later.Cause == e.Cause && e.Moment.TensorReservedBytes > 0 {
			continue
		}
		later = e
		found = append(found, Finding{
			Fatal: e.Outcome == Died, Seq: f.Moment.Seq, Cause: e.Cause, Place: e.Place, Bytes: e.NeededBytes,
			Holder: s.holderAtFailure(e), Remedies: s.remediesFor(e), Evidence: e,
		})
	}
	return found
}

// isTrial reports whether a failure was only for a convolution's workspace, and PyTorch went on to a plan that needs less.
func (s *Scope) isTrial(f *ledger.Failure) bool {
	outcome := s.outcomeOf(f)
	return (outcome == Recovered || outcome == RanOutAgain) && s.ForConvolutionPlan(f)
}

func (s *Scope) explain(f *ledger.Failure) *OutOfMemory {
	e := &OutOfMemory{
		Failure: f, Place: s.Place(f.Stack), GPU: s.Account.Device, Request: requestOf(f), NeededBytes: f.RequestedBytes,
		Held: s.BuffersAt(s.Account, f.Moment), OthersBytes: othersBytes(s.Account, f), Outcome: s.outcomeOf(f), SpillLimitBytes: s.SpillLimitBytes,
	}
	if iteration, marked := s.Marks.Iteration(f.Moment.Seq); marked {
		e.Iteration = iteration
	}
	if e.Request == ForFirstUse {
		e.CreatedAt = s.Place(f.Object.Stack)
	}
	if f.Device != event.NoDevice {
		e.Cache, e.Tensors = e.Held.WithoutArrays().Use().Cache(e.Request == ForTensor), s.tensorUse(e)
		e.Pools = s.poolsAt(e)
		e.findLimit(s.Account)
		e.judge()
		if e.Pools != nil {
			e.judgePools()
		}
	}
	return e
}

func (s *Scope) outcomeOf(f *ledger.Failure) Outcome {
	again := slices.ContainsFunc(s.Failures, func(other *ledger.Failure) bool { return other.OutOfMemory() && other.Moment.Seq > f.Moment.Seq })
	switch status := s.Status(); {
	case s.GotPast(f):
		return Recovered
	case again:
		return RanOutAgain
	case status != nil && *status == 0:
		return ExitedWell
	}
	return Died
}

func requestOf(f *ledger.Failure) Request {
	switch {
	case f.Device == event.NoDevice && strings.Contains(f.Call, "Host"):
		return ForHostMemory
	case f.Device == event.NoDevice:
		return ForNoDevice
	case f.Object != nil && f.Object.Object != nil:
		return ForFirstUse
	case f.Cause == event.CauseLaunch:
		return ForLaunch
	case f.Cause == event.CauseLimit && f.Frame != nil:
		return ForStackLimit
	case f.Cause == event.CauseTensor:
		return ForTensor
	case f.Cause == event.CauseContext:
		return ForContext
	case f.RequestedBytes != nil:
		return ForBuffer
	}
	return ForOther
}

func othersBytes(a *ledger.Account, f *ledger.Failure) int64 {
	if f.FreeBytes == nil || a.Device.TotalBytes == nil || !a.Known() && !a.Device.Integrated {
		return 0
	}
	return max(*a.Device.TotalBytes-*f.FreeBytes-f.Moment.Total(), 0)
}

// slackBytes is about what a device is charged beside each process, and how far its free figure may be out.
const slackBytes = 32 * size.MiB

// OthersMatter reports whether they held anything to speak of, and the card was what ran out.
func (e *OutOfMemory) OthersMatter() bool { return e.OthersBytes > slackBytes && e.Limit == Card }

// Spillable reports whether host memory could have served the call.
func (e *OutOfMemory) Spillable() bool {
	return e.Request == ForTensor && !e.ForArray() || e.Request == ForBuffer && (strings.HasPrefix(e.Call, "cuMemAlloc") || e.Call == "cuMemCreate") && e.Call != "cuMemAllocManaged"
}

// OutsideBytes is what the process held beside the allocator.
func (e *OutOfMemory) OutsideBytes() int64 { return e.Moment.Total() - e.Moment.TensorReservedBytes }

// Expandable reports whether the allocator's segments were.
func (e *OutOfMemory) Expandable() bool { return expandable(e.Held) }

func expandable(held replay.Buffers) bool {
	return slices.ContainsFunc(held, func(b replay.Buffer) bool { return b.IsSegment() && b.Kind == event.Virtual && b.Pool == 0 })
}
