package ledger

import (
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Lines splits what the driver charges a process on one device, in bytes.
type Lines struct {
	Buffers, Rounding, Pools int64
	// Earlier was there before gpumem attached, and is in no other line.
	Earlier int64
	Hidden
	// Unexplained moved between two readings with no call to put it down to.
	Unexplained int64
}

// Hidden is what a context holds that nobody asked for.
type Hidden struct {
	Stack, Context, Code, Streams, Heap int64
	// Guard is what --guard itself takes. An account's includes the zones.
	Guard int64
}

// Total is the driver's figure.
func (l Lines) Total() int64 { return l.total() }

// total spares each event a copy.
func (l *Lines) total() int64 {
	return l.Buffers + l.Rounding + l.Pools + l.Earlier + l.sum() + l.Unexplained
}

func (h *Hidden) sum() int64 { return h.Stack + h.Context + h.Code + h.Streams + h.Heap + h.Guard }

func (h *Hidden) add(other Hidden, sign int64) {
	h.Stack += sign * other.Stack
	h.Context += sign * other.Context
	h.Code += sign * other.Code
	h.Streams += sign * other.Streams
	h.Heap += sign * other.Heap
	h.Guard += sign * other.Guard
}

// Foreign reports whether tensors were made on a device that CUDA's driver never described, as under ROCm.
func (a *Account) Foreign() bool {
	return a.Device == Device{} && !a.HadContext && a.State.Buffers == 0 && max(a.State.TensorBytes, a.TensorPeak.TensorBytes) > 0
}

// Known reports whether the lines sum to a figure of the driver's, or there was nothing for it to charge.
func (a *Account) Known() bool { return a.Read || !a.HadContext && !a.Foreign() }

// Account is one process's use of one device.
type Account struct {
	Ordinal int
	Device  Device
	// State is the present, though its Seq and Time aren't kept up.
	State Moment
	// Read is false if the driver never gave a figure for the process. The measured lines are then unknown.
	Read       bool
	HadContext bool

	AsyncBytes, ReservedBytes int64
	// EdgePages counts the buffers that start or end in each page. No other can share the pages between.
	EdgePages map[uint64]int32
	// PackedBytes is the sum of OpenCL's small objects, which share pages.
	PackedBytes int64
	Lag         Lag
	Zones       Zones
	Spill       Spill

	// Allocators is indexed by event.Allocator.
	Allocators []AllocatorTotals
	// TensorTime is that of the last tensor's event, and LastMade the number of the last that made one.
	TensorTime, LastMade int64
	// LeaseBytes is nil unless the job was held to a lease. Fraction is PyTorch's share, or 0 if it set none.
	LeaseBytes *int64
	Fraction   float64
	// ContextStack made the first context.
	ContextStack uint32
	// Launched is true once a kernel has run. LargestFrame is of those that ran under a raised stack limit.
	Launched     bool
	LargestFrame *int64

	Peak, TensorPeak Moment
	// Teardown is the state just before the last context went.
	Teardown *Moment
	// SinceMark is the highest state since the last mark, and Watched the one that a Watch asks for.
	SinceMark Moment
	Watched   *Moment
	// AtPhase is the one that it asks for by a phase's name.
	AtPhase          *Moment
	TensorsSinceMark int64

	Sites map[SiteKey]*Site
	Marks map[string]*MarkUse
}

func (a *Account) launched(frame *int64) {
	a.Launched = true
	if frame != nil && (a.LargestFrame == nil || *frame > *a.LargestFrame) {
		a.LargestFrame = frame
	}
}

// Index is nvidia-smi's number for the device, or else its API's.
func (a *Account) Index() int {
	switch {
	case a.Device.Index != nil:
		return int(*a.Device.Index)
	case a.Device.API == event.APIOpenCL:
		return event.MaxDevices - 1 - a.Ordinal
	}
	return a.Ordinal
}

// DriverBytes returns the driver's figure at a moment, or nil if it gave none.
func (a *Account) DriverBytes(m Moment) *int64 {
	if !a.Known() {
		return nil
	}
	return new(m.Total())
}

// AllocatorTotals are an allocator's own figures for a device.
type AllocatorTotals struct {
	AllocatedBytes, ReservedBytes int64
	// These aren't kept for PyTorch. LimitBytes is 0 if there is none.
	LimitBytes int64
	Seen       bool
}

// setTotals keeps the state's figures the sum of every allocator's.
func (a *Account) setTotals(allocator event.Allocator, now AllocatorTotals) {
	for len(a.Allocators) <= int(allocator) {
		a.Allocators = append(a.Allocators, AllocatorTotals{})
	}
	before := a.Allocators[allocator]
	a.State.TensorBytes += now.AllocatedBytes - before.AllocatedBytes
	a.State.TensorReservedBytes += now.ReservedBytes - before.ReservedBytes
	a.Allocators[allocator] = now
}

// charge adds a buffer to the lines, or with sign -1 takes it away.
func (a *Account) charge(b *Buffer, sign int64) {
	if !b.Kind.Charged() {
		return
	}
	a.State.Buffers += sign * b.Bytes
	a.State.Measured = false
	switch b.Kind {
	case event.Linear, event.Pitched:
		a.State.Rounding += sign * (a.pagesAlone(b, sign)*stackpool.PageBytes - b.Bytes)
		a.chargeZones(b, sign)
	case event.Async:
		a.AsyncBytes += sign * b.footprint()
		a.State.Guard += sign * (b.footprint() - b.Bytes)
		a.reserve(a.ReservedBytes)
	case event.Buffer, event.Image, event.SVM:
		if a.Device.Modelled() {
			pages := a.objectPages(b, sign)
			a.State.Rounding += pages - sign*b.Bytes
			a.Lag.TakenBytes, a.Lag.ReleasedBytes = a.Lag.TakenBytes+max(pages, 0), a.Lag.ReleasedBytes+max(-pages, 0)
			a.chargeZones(b, sign)
		} else {
			a.State.Guard += sign * (b.footprint() - b.Bytes)
		}
	}
}

// pagesAlone counts a buffer in or out, and returns how many pages no other buffer touches.
func (a *Account) pagesAlone(b *Buffer, sign int64) int64 {
	if b.Bytes == 0 {
		return 0
	}
	start := b.Address - uint64(b.Front)
	first, last := start/stackpool.PageBytes, (start+uint64(b.footprint())-1)/stackpool.PageBytes
	if first == last {
		return a.edge(first, sign)
	}
	return a.edge(first, sign) + int64(last-first-1) + a.edge(last, sign)
}

func (a *Account) edge(page uint64, sign int64) (alone int64) {
	before := a.EdgePages[page]
	after := before + int32(sign)
	if after == 0 {
		delete(a.EdgePages, page)
	} else {
		a.EdgePages[page] = after
	}
	if before == 0 || after == 0 {
		return 1
	}
	return 0
}

// reserve sets what the driver's pools hold, which is at least the buffers in them.
func (a *Account) reserve(bytes int64) {
	a.ReservedBytes = max(bytes, a.AsyncBytes)
	a.State.Pools = a.ReservedBytes - a.AsyncBytes
}
