package report

import (
	"time"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Entry is one process on one device, at one moment. A nil figure is unknown.
type Entry struct {
	PID     int
	Command string
	ledger.Placement
	Ended bool
	// Index is nvidia-smi's number for the device, or else its API's.
	Index  int
	Device ledger.Device
	// Account goes on changing if the run is being followed.
	Account *ledger.Account
	// Modelled is true if the lines that are computed apply to the device.
	Modelled bool
	Moment   ledger.Moment
	Elapsed  time.Duration
	// DriverBytes is the sum of Lines. It is measured, or else carried on from the last reading.
	DriverBytes *int64
	// PeakBytes is the whole run's. Where the driver gave no figure, it is what could be computed.
	PeakBytes int64
	Lines     []Line
	// Uncharged holds what the driver doesn't put down to the process.
	Uncharged []Line
	Buffers   replay.Buffers
	// BufferCount, Largest and Sites are of the charged buffers.
	BufferCount int64
	Largest     replay.SiteSum
	Sites       []replay.SiteSum
	// Libraries has each known one that ever took memory, with what it is charged now.
	Libraries map[callsite.Library]int64
	// Tensors is nil if no allocator reported any, and Guard if there was none.
	Tensors  *Tensors
	Guard    *Guard
	Marks    []ledger.NamedUse
	Counters ledger.Counters
	// FailedCalls are those that failed for other reasons than memory.
	FailedCalls []FailedCall
	// Iterations counts the main loop's, in the whole run.
	Iterations *int64
	// SpilledPeakBytes is the whole run's.
	SpilledPeakBytes int64
	Torch            ledger.Torch
	Remarks          findings.Remarks
}

// Guard is what --guard watched on a device.
type Guard struct {
	FrontBytes, BackBytes int64
	Guarded, Unguarded    int64
}

// FailedCall is the calls that failed in one way at one place.
type FailedCall struct {
	Call, Error string
	Count       int64
	Place       *callsite.Place
}

// NewEntry describes an account at a moment that the ledger gave.
func NewEntry(p *replay.Process, a *ledger.Account, m ledger.Moment) Entry {
	e := Entry{
		PID: p.PID, Command: p.Command, Placement: p.Placement, Ended: p.Stream.Ended, Index: a.Index(), Device: a.Device, Account: a, Modelled: isModelled(a),
		Moment: m, Elapsed: p.Elapsed(m.Time), DriverBytes: a.DriverBytes(m), PeakBytes: p.PeakOf(a).Total(), Lines: LinesAt(p, a, m),
		Buffers: p.BuffersAt(a, m), Libraries: map[callsite.Library]int64{}, Marks: a.MarkUses(), Counters: p.Counters,
		Iterations: p.Iterations(), SpilledPeakBytes: a.Spill.PeakBytes, Torch: p.Torch, Remarks: findings.RemarksOn(p, a),
	}
	charged := e.Buffers.Where(replay.Buffer.Charged)
	if len(charged) > 0 {
		e.BufferCount, e.Largest, e.Sites = int64(len(charged)), charged[:1].BySite()[0], charged.BySite()
	}
	for key := range a.Sites {
		e.Libraries[p.StackOf(key.Stack()).Library] = 0
	}
	for _, b := range charged {
		e.Libraries[b.Place.Library] += b.Bytes
	}
	for _, kind := range []event.Kind{event.Managed, event.Pinned, event.Imported, event.Graph, event.Uncommitted, event.Spilled} {
		if of := e.Buffers.OfKind(kind); len(of) > 0 {
			e.Uncharged = append(e.Uncharged, Line{Name: kind.String(), Bytes: new(of.Bytes()), Measured: true, Kind: kind, Count: int64(len(of))})
		}
	}
	if peak := p.TensorPeakOf(a).TensorBytes; peak != 0 {
		e.Tensors = tensorsOf(m, e.Buffers, peak)
		e.Tensors.Holders = holdersOf(p, a)
	}
	if p.Guard != nil {
		e.Guard = &Guard{p.Guard.FrontBytes, p.Guard.BackBytes, a.Zones.Guarded, a.Zones.Unguarded}
	}
	for _, f := range p.Failures {
		if !f.OutOfMemory() && (f.Device == a.Ordinal || f.Device == event.NoDevice) {
			e.FailedCalls = append(e.FailedCalls, FailedCall{f.Call, event.ErrorName(f.Result), f.Count, p.Place(f.Stack)})
		}
	}
	return e
}
