package ledger_test

import (
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
)

// The program frees and makes tensors, and gives a segment back, between the making of the list and its logging.
func TestAStaleListAddsNothingThatEventsHaveToldOf(t *testing.T) {
	const page, kept, given, mapped = 2 << 20, 1 << 32, 2 << 32, 3 << 32
	r := &eventtest.Run{}
	tensor := func(address uint64, change int64, total uint64) {
		r.Log(event.Tensor, 0, "", address, uint64(change), total, 0, 0, 0)
	}
	segment := func(id uint64, kind event.Kind) {
		r.Log(event.Alloc, 0, "", id, 10*page, uint64(kind), 0, 0, 0, event.Unknown, event.Unknown, uint64(event.AllocatorPyTorch))
	}
	r.Log(event.Attach, 0, "")
	r.Log(event.Device, 0, "H100\x00uuid", 0, 0, eventtest.TotalBytes, 90, eventtest.Threads)
	r.Read(eventtest.FreshBytes + 30*page)
	tensor(kept, -page, page)
	tensor(kept+2*page, 3*page, 4*page)
	r.Log(event.Free, 0, "", given, 0, 10*page)

	r.Log(event.Earlier, 0, "", 0)
	segment(kept, event.Linear)
	tensor(kept, page, page)
	tensor(kept+page, page, 2*page)
	segment(given, event.Linear)
	segment(mapped|event.HandleBit, event.Virtual)
	r.Log(event.Map, 0, "", mapped, 10*page, mapped|event.HandleBit)
	r.Free(mapped | event.HandleBit)
	r.Log(event.Earlier, 0, "", 1)

	p := ledger.NewProcess()
	p.Replay(r.Records)
	got, want := p.Accounts[0].State, ledger.Lines{Buffers: 20 * page, Earlier: eventtest.FreshBytes}
	if got.Lines != want || got.TensorBytes != 4*page || len(p.Tensors) != 2 || p.Tensors[kept] != nil {
		t.Errorf("got %+v, and %d tensors", got, len(p.Tensors))
	}

	r.Records = nil
	r.Log(event.Unmap, 0, "", mapped, 10*page, 0)
	r.Read(eventtest.FreshBytes + 9*page) // something else from before has gone too
	p.Replay(r.Records)
	if got, want := p.Accounts[0].State.Lines, (ledger.Lines{Buffers: 10 * page, Earlier: eventtest.FreshBytes - page}); got != want {
		t.Errorf("after unmapping: %+v", got)
	}
}
