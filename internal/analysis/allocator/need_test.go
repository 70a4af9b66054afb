package allocator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpumem/gpumem/internal/sys/size"
)

func randomRequests(random *rand.Rand) *Requests {
	const slots = 12
	q := &Requests{slots: slots, sources: []Source{{}, {Stream: 1}}}
	var live [slots]bool
	for range 150 {
		slot := random.Int32N(slots)
		switch {
		case random.IntN(60) == 0:
			q.ops = append(q.ops, op{kind: opOutside, bytes: random.Int64N(20) * smallSegment})
			continue
		case live[slot]:
			q.ops = append(q.ops, op{kind: opFree, slot: slot})
		default:
			q.ops = append(q.ops, op{1 + random.Int64N(60*size.MiB), slot, uint16(random.IntN(8) / 7), opAllocate})
		}
		live[slot] = !live[slot]
	}
	return q
}

func TestTheNeedIsWhereEveryLargerLimitFits(t *testing.T) {
	lucky := 0
	for seed := range uint64(40) {
		q, s := randomRequests(rand.New(rand.NewPCG(seed, 2))), Scenario{Settings: Settings{Expandable: seed%4 == 0}}
		need := q.Need(s, Thorough)
		want := need.Unlimited.PeakBytes
		for s.LimitBytes = want; s.LimitBytes > 0; s.LimitBytes -= smallSegment {
			switch fits := q.Replay(s).Fits; {
			case fits && want <= s.LimitBytes+smallSegment:
				want = s.LimitBytes
			case fits:
				lucky++
			}
		}
		if need.Bytes != want || need.StrideBytes != 0 {
			t.Errorf("seed %d: %+v, want %d", seed, need, want)
		}
		rough := q.Need(s, 0)
		if s.LimitBytes = rough.Bytes; !q.Replay(s).Fits {
			t.Errorf("seed %d: a short search gives %d, which fails", seed, rough.Bytes)
		}
	}
	if lucky == 0 {
		t.Error("no limit under a need ever fitted, so a bisection would have passed too")
	}
}

func TestALongLoopGetsItsExactNeedFromFewReplays(t *testing.T) {
	for _, seed := range []uint64{1, 5, 8} { // each fails in a narrow range, far above where it first fits
		q := randomRequests(rand.New(rand.NewPCG(seed, 2)))
		live := map[int32]bool{}
		for _, o := range q.ops {
			live[o.slot] = live[o.slot] != (o.kind != opOutside)
		}
		for slot := range int32(q.slots) {
			if live[slot] {
				q.ops = append(q.ops, op{kind: opFree, slot: slot})
			}
		}
		q.ops = append(q.ops, op{kind: opOutside}, op{kind: opEmptyCache})
		want := q.Need(Scenario{}, Thorough)
		q.ops = slices.Repeat(q.ops, 2000)
		if got := q.Need(Scenario{}, Thorough); got.Bytes != want.Bytes {
			t.Errorf("seed %d: %d, want %d", seed, got.Bytes, want.Bytes)
		}
	}
}
