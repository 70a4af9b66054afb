package runs_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/kernel"
)

const gib = 1 << 30

// predict takes a run that ended well, and whose every process did.
func predict(t *testing.T, target runs.Target, scripts ...*eventtest.Run) *runs.Prediction {
	run, demands, err := replay.Demands(replay.File(replaytest.Record(t, "app", scripts...)), false)
	testrig.Must(t, err)
	run.End.Status, run.End.Agent.InCommand = new(0), true
	for _, s := range run.Streams {
		s.Ended = true
	}
	return runs.Predict(run, demands, target, nil)
}

// sized makes a tensor with its size before rounding.
func sized(r *eventtest.Run, stack uint32, address, bytes uint64) {
	r.TensorBytes += bytes
	r.Log(event.Tensor, stack, "", address, bytes, r.TensorBytes, r.ReservedBytes, 0, 0, uint64(event.AllocatorPyTorch), bytes)
}

// hoarder needs 3 GiB, and takes 5 if it can. It starts at a time in microseconds, and runs for fewer than 100.
func hoarder(start uint64) *eventtest.Run {
	r := eventtest.StartAt(start)
	line := r.Line(2, "")
	r.Segment(8*gib, 2*gib)
	sized(r, line, 8*gib, 2*gib)
	r.Tensor(0, 8*gib, -2*gib)
	r.Segment(4*gib, 3*gib)
	sized(r, line, 4*gib, 3*gib)
	return r
}

func TestProcessesAddUpOnlyWhileTheyRunTogether(t *testing.T) {
	const need, peak = 3*gib + eventtest.FreshBytes, 5*gib + eventtest.FreshBytes
	for _, c := range []struct {
		secondStart uint64
		limit, need int64
		want        kernel.Verdict
	}{
		{100, need, need, kernel.Fits}, {100, need - 1, need, kernel.No},
		{1, 2 * peak, 2 * need, kernel.Fits}, {1, 2*peak - 1, 2 * need, kernel.Marginal}, {1, 2*need - 1, 2 * need, kernel.No},
	} {
		if p := predict(t, runs.Target{MemBytes: &c.limit}, hoarder(0), hoarder(c.secondStart)); p.Verdict != c.want || *p.NeedBytes != c.need {
			t.Errorf("%+v: %s, needing %d", c, p.Verdict, *p.NeedBytes)
		}
	}
}

func TestALibrarysBufferCannotUseTheCache(t *testing.T) {
	r := hoarder(0)
	r.Tensor(0, 4*gib, -3*gib)
	r.Alloc(r.Line(3, "libnccl.so"), event.Linear, 16*gib, gib)
	// With 4 GiB the first segment is given back in time, but with 5 it isn't.
	if p := predict(t, runs.Target{MemBytes: new(int64(5 * gib))}, r); p.Verdict != kernel.Marginal || *p.NeedBytes != 6*gib+eventtest.FreshBytes {
		t.Errorf("%s, needing %d", p.Verdict, *p.NeedBytes)
	}
}

func TestAnotherCardHasItsOwnStackPool(t *testing.T) {
	card, _ := runs.LookupProfile("h100 1g.10gb")
	const pool = 52 << 20 // 414 MiB, for 16 of 132 SMs, in whole pages
	if p := predict(t, runs.Target{Card: &card}, hoarder(0)); p.Verdict != kernel.Fits || *p.NeedBytes != 3*gib+eventtest.ContextBytes+pool {
		t.Errorf("%s, needing %d", p.Verdict, *p.NeedBytes)
	}
}

func TestAReplayThatDiffersIsDoubted(t *testing.T) {
	r := hoarder(0)
	r.Segment(16*gib, gib) // the first segment would have served
	sized(r, r.Line(4, ""), 16*gib, gib)
	if p := predict(t, runs.Target{MemBytes: new(int64(5 * gib))}, r); p.Verdict != kernel.Marginal || p.Processes[0].Check.Differences != 1 {
		t.Errorf("%s, with %+v", p.Verdict, p.Processes[0].Check)
	}
}

func TestNonsenseGetsAnAnswer(t *testing.T) {
	for seed := range uint64(60) {
		random, r := rand.New(rand.NewPCG(seed, 3)), hoarder(0)
		r.Churn(random, 100)
		r.Nonsense(random, 600)
		p := predict(t, runs.Target{MemBytes: new(int64(4 * gib))}, r)
		if p.Verdict == "" || len(render.FitRun(render.Style{Width: 80}, p)) == 0 || len(render.FitRunJSON(p)) == 0 {
			t.Errorf("seed %d has none", seed)
		}
	}
}
