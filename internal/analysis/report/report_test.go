package report_test

import (
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

const mib, gib = 1 << 20, 1 << 30

func TestPartial(t *testing.T) {
	if r := replaytest.AtPeak(t, replaytest.Finished(eventtest.Start(), 0)); r.Partial || len(r.Warnings) > 0 {
		t.Errorf("a whole capture is partial: %q", r.Warnings)
	}
	for name, spoil := range map[string]func(c *replay.Run){
		"truncated": func(c *replay.Run) { c.End, c.Damage = nil, &capture.Damage{} },
		"running":   func(c *replay.Run) { c.End, c.Live = nil, true },
		"disk full": func(c *replay.Run) { c.Streams[0].Head.Stopped = 28 },
		"outlived":  func(c *replay.Run) { c.Streams[0].Ended = false },
		"no agent":  func(c *replay.Run) { c.Processes, c.End.Agent = nil, spool.Status{} },
	} {
		c := replaytest.Finished(eventtest.Start(), 0)
		spoil(c)
		if r := replaytest.AtPeak(t, c); !r.Partial || len(r.Warnings) == 0 && !r.Live {
			t.Errorf("%s: partial %v, warnings %q", name, r.Partial, r.Warnings)
		}
	}
}

func TestWithoutTheDriversFigureMeasuredLinesAreUnknown(t *testing.T) {
	r := &eventtest.Run{}
	r.Log(event.Device, 0, "H100", 0, 0, eventtest.TotalBytes, 90, eventtest.Threads)
	r.Log(event.Context, 0, "", eventtest.Context, 0)
	r.Log(event.Reading, 0, "", 0, event.Unknown, 0, gib)
	e := replaytest.AtPeak(t, replaytest.Finished(r, 0)).Entries[0]
	if stack, context := e.Lines[3].Bytes, e.Lines[4].Bytes; e.DriverBytes != nil || context != nil || *stack != eventtest.StackBytes {
		t.Errorf("got %+v", e)
	}
}

func TestTensorsNestInBuffers(t *testing.T) {
	for name, segment := range map[string]func(r *eventtest.Run){
		"known":         func(r *eventtest.Run) { r.Segment(gib, 20*mib) },
		"with no stack": func(r *eventtest.Run) { r.Alloc(0, event.Linear, gib, 20*mib); r.ReservedBytes = 20 * mib },
	} {
		r := eventtest.Start()
		segment(r)
		r.Alloc(r.Line(2, "libcublas.so"), event.Linear, 2*gib, 32*mib)
		r.Tensor(r.Line(3, ""), gib+4*mib, 6*mib)
		got := replaytest.AtPeak(t, replaytest.Finished(r, 0)).Entries[0].Tensors
		if got.LiveBytes != 6*mib || got.CachedBytes != 14*mib || got.OutsideBytes != 32*mib || got.Outside[0].Label != "cuBLAS" ||
			name == "known" && *got.LargestFreeBytes != 10*mib {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAnyAllocatorsTensorsAreCounted(t *testing.T) {
	const other = uint64(event.AllocatorCuPy)
	r := eventtest.Start()
	r.Segment(gib, 20*mib)
	r.Tensor(r.Line(3, ""), gib, 6*mib)
	r.Log(event.Alloc, 0, "", 2*gib, 64*mib, uint64(event.Linear), 0, eventtest.Context, 0, 0, 0, other)
	r.Log(event.Tensor, r.Line(4, ""), "", 2*gib, 10*mib, 10*mib, 64*mib, 0, 0, other)
	got := replaytest.AtPeak(t, replaytest.Finished(r, 0)).Entries[0].Tensors
	if got.LiveBytes != 16*mib || got.CachedBytes != 68*mib || got.OutsideBytes != 0 || *got.LargestFreeBytes != 54*mib {
		t.Errorf("got %+v", got)
	}
}
