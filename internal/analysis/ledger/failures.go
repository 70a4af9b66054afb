package ledger

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Failure is the last of the failed calls with one name, result and stack.
type Failure struct {
	Call, Kernel string
	Result       int
	Stack        uint32
	Count        int64
	Device       int
	Cause        event.Cause

	RequestedBytes, FreeBytes *int64
	Frame, StackLimit         *int64
	Extra                     int64
	Neighbors                 []Neighbor
	Moment                    Moment
	// How many of each had succeeded before it.
	Launches, Allocations int64
	// Retried is true once as large a request of the same sort has succeeded on its device.
	Retried bool
	// Object is the OpenCL object that couldn't be committed. Numbers has those of the first few that failed so.
	Object  *Buffer
	Numbers []int64
	// LeaseFreeBytes is what the job's lease had left, if it was held to one.
	LeaseFreeBytes *int64
	// Refused is true for a tensor if the driver had refused the allocator, which then wasn't at its own limit.
	Refused  bool
	Position iterations.Position
}

// Neighbor is another process on the device.
type Neighbor struct {
	PID   int
	Name  string
	Bytes *int64
}

// FailureLog holds a process's failed calls, oldest first.
type FailureLog struct {
	Failures []*Failure
	// Neighbors are those of the failure to come.
	Neighbors []Neighbor
}

func (l *FailureLog) neighbor(e *event.Event) {
	const maxNeighbors = 1024
	if len(l.Neighbors) < maxNeighbors {
		l.Neighbors = append(l.Neighbors, Neighbor{int(e.Neighbor().PID()), string(e.Text), e.Neighbor().Bytes()})
	}
}

// maxFailures bounds those kept of each of the two sorts: out of memory, and other.
const maxFailures = 16

// OutOfMemory reports whether the call failed for want of memory.
func (f *Failure) OutOfMemory() bool {
	const cudaOutOfMemory, clMemObjectAllocationFailure = 2, -4
	return f.Result == cudaOutOfMemory || f.Result == clMemObjectAllocationFailure
}

// IsRefusal reports whether the driver refused an allocator, which may yet give back its cache and ask again.
func (f *Failure) IsRefusal(stacks *callsite.Table) bool {
	return f.OutOfMemory() && f.Cause == event.CauseNone && stacks.StackOf(f.Stack).Library.Allocator() != event.AllocatorNone
}

// IsCuPyRetry reports whether the driver refused CuPy's pool, which gave back its cache and then succeeded.
// The program sees only a third refusal in a row.
func (f *Failure) IsCuPyRetry(stacks *callsite.Table) bool {
	return f.Retried && f.Count <= 2 && stacks.StackOf(f.Stack).Library == callsite.CuPy
}

// API returns the one that the call belongs to.
func (f *Failure) API() event.API {
	if strings.HasPrefix(f.Call, "cl") {
		return event.APIOpenCL
	}
	return event.APICUDA
}

func (p *Process) failure(e *event.Event) {
	failed := e.Failure()
	a := p.find(failed.Device())
	if a == nil { // the program named a device that it never got, and that no reading will cover
		a = p.account(event.NoDevice)
	}
	p.considerPeak(a)
	f := &Failure{
		Result: failed.Result(), Stack: e.Stack, Count: 1, Device: a.Ordinal, Cause: failed.Cause(),
		RequestedBytes: failed.RequestedBytes(), FreeBytes: failed.FreeBytes(), Frame: failed.Frame(), StackLimit: failed.StackLimit(),
		Launches: failed.Launches(), Allocations: p.Progress.Allocations, Neighbors: p.Neighbors, Moment: p.moment(a),
	}
	f.Call, f.Kernel = e.Pair()
	if f.OutOfMemory() {
		p.follow(a, p.Flow.Find(&p.Table, e.Stack, f.Cause == event.CauseTensor), e.Stack, 0, e.Time)
		f.LeaseFreeBytes, f.Position = failed.LeaseFreeBytes(), p.Flow.Position()
	}
	if c := p.contextOn(a, 0); c != nil {
		f.Extra = int64(c.Extra)
	}
	if f.OutOfMemory() {
		f.Moment = p.pin(a)
	}
	if b := p.Buffers[failed.Object()]; b != nil && b.Object != nil {
		f.Object = new(*b)
	}
	p.add(f, &p.Table)
}

// add merges a failure with an earlier one that it repeats, and keeps the log within its bounds.
func (l *FailureLog) add(f *Failure, stacks *callsite.Table) {
	alike := 0
	l.Failures = slices.DeleteFunc(l.Failures, func(old *Failure) bool {
		if old.Call == f.Call && old.Result == f.Result && old.Stack == f.Stack {
			f.Count, f.Numbers = f.Count+old.Count, old.Numbers
			return true
		}
		// An allocator tries the driver more than once before it gives up.
		if f.Cause == event.CauseTensor && old.Launches == f.Launches && old.IsRefusal(stacks) {
			f.Refused = true
			return true
		}
		if old.OutOfMemory() == f.OutOfMemory() {
			alike++
		}
		return false
	})
	if alike >= maxFailures {
		oldest := slices.IndexFunc(l.Failures, func(old *Failure) bool { return old.OutOfMemory() == f.OutOfMemory() })
		l.Failures = slices.Delete(l.Failures, oldest, oldest+1)
	}
	if f.Object != nil && len(f.Numbers) < maxFailures && !slices.Contains(f.Numbers, f.Object.Number()) {
		f.Numbers = append(f.Numbers, f.Object.Number())
	}
	l.Failures, l.Neighbors = append(l.Failures, f), nil
}

// WentOn reports whether the process allocated or launched anything after a failure.
func (p *Process) WentOn(f *Failure) bool {
	return p.Progress.Allocations > f.Allocations || p.LaunchesSince(f) > 0
}

// LaunchesSince counts the launches after a failure.
func (p *Process) LaunchesSince(f *Failure) int64 {
	return p.Launches() - f.Launches
}

func (l *FailureLog) noteRetry(b *Buffer) {
	for _, f := range l.Failures {
		sameSort := (f.Cause == event.CauseTensor) == b.IsTensor() && b.Kind != event.Uncommitted
		samePlace := f.Device == b.Device && b.Kind != event.Pinned || f.Device == event.NoDevice && b.Kind == event.Pinned
		if f.RequestedBytes != nil && b.Bytes >= *f.RequestedBytes && sameSort && samePlace {
			f.Retried = true
		}
	}
}
