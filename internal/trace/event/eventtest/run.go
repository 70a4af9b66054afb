// Package eventtest writes, for tests, the records that an agent would.
package eventtest

import (
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// The scripted process, and its H100.
const (
	PID        = 1 << 30 // above any real one
	Context    = 0xc0
	Threads    = 270336
	TotalBytes = 80 << 30
	// A fresh context takes StackBytes and ContextBytes.
	StackBytes, ContextBytes = 414 << 20, 104 << 20
	FreshBytes               = StackBytes + ContextBytes
)

// Run is one process's records. Each is a microsecond after the last.
type Run struct {
	Records          []byte
	Events, Launches uint64
	// TensorBytes and ReservedBytes are PyTorch's totals.
	TensorBytes, ReservedBytes uint64

	stacks uint32
}

// Start returns a run that has made its context on device 0.
func Start() *Run { return StartAt(0) }

// StartAt is Start, some microseconds later.
func StartAt(micros uint64) *Run {
	r := &Run{Events: micros}
	r.Log(event.Process, 0, "app\x00", PID, 1)
	r.Log(event.Device, 0, "H100\x00uuid", 0, 0, TotalBytes, 90, Threads)
	r.Begin()
	return r
}

// Log adds any record.
func (r *Run) Log(t event.Type, stack uint32, text string, fields ...uint64) {
	r.Events++
	r.Records = event.Append(r.Records, t, stack, int64(r.Events)*1000, text, fields...)
}

// Begin makes the context.
func (r *Run) Begin() {
	r.Log(event.Context, 0, "", Context, 0)
	r.Read(FreshBytes)
}

// Read is a reading on a device that nobody else uses.
func (r *Run) Read(driverBytes uint64) {
	r.Log(event.Reading, 0, "", 0, driverBytes, 0, TotalBytes-driverBytes)
}

// Call is a call that succeeded, and left the default limits.
func (r *Run) Call(cause event.Cause) {
	r.Log(event.Call, 0, "", uint64(cause), Context, 0, stackpool.DefaultLimit, 8<<20, r.Launches, 0)
}

// Line defines a stack at a line of train.py, called from within a library if one is named.
func (r *Run) Line(line uint64, library string) uint32 {
	r.stacks++
	id := uint64(r.stacks)
	r.Log(event.PythonFrame, 0, "/app/train.py\x00train", id, line)
	if library == "" {
		r.Log(event.CallStack, r.stacks, "", 0, id)
	} else {
		r.Log(event.Module, 0, "/usr/lib/"+library, id<<20, id<<20, (id+1)<<20, 0, 0)
		r.Log(event.CallStack, r.stacks, "", 1, id<<20+16, id)
	}
	return r.stacks
}

// Alloc makes a buffer.
func (r *Run) Alloc(stack uint32, kind event.Kind, id, bytes uint64) {
	r.Log(event.Alloc, stack, "", id, bytes, uint64(kind), 0, Context, r.Launches)
}

// Free frees a buffer, or releases a handle.
func (r *Run) Free(id uint64) { r.Log(event.Free, 0, "", id, r.Launches) }

// Segment makes a buffer for PyTorch's allocator.
func (r *Run) Segment(address, bytes uint64) {
	r.ReservedBytes += bytes
	r.Alloc(r.Line(1, "libc10_cuda.so"), event.Linear, address, bytes)
}

// Tensor makes a tensor, or with a negative change frees one.
func (r *Run) Tensor(stack uint32, address uint64, change int64) {
	r.TensorBytes += uint64(change)
	r.Log(event.Tensor, stack, "", address, uint64(change), r.TensorBytes, r.ReservedBytes, 0, r.Launches)
}

// Mark is an NVTX mark, or an end of a range.
func (r *Run) Mark(t event.MarkType, id uint64, name string) {
	r.Log(event.Mark, 0, name, uint64(t), id, r.Launches)
}

// OutOfMemory is a request that failed on device 0.
func (r *Run) OutOfMemory(stack uint32, call string, cause event.Cause, bytes, freeBytes uint64) {
	r.Log(event.Failure, stack, call, 2, 0, uint64(cause), bytes, freeBytes, event.Unknown, event.Unknown, r.Launches)
}
