package vary

import (
	"errors"
	"sort"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
)

const mib, gib = 1 << 20, 1 << 30

// program gives the sizes of the tensors that each of eight layers makes, each from its own line.
type program func(value int64) []int64

func (p program) trial(t *testing.T, value, limit int64) Trial {
	r := eventtest.Start()
	var lines []uint32
	for line := range p(value) {
		lines = append(lines, r.Line(uint64(line+1), ""))
	}
	for layer := range uint64(8) {
		for i, bytes := range p(value) {
			r.Tensor(lines[i], (layer*16+uint64(i)+1)<<44, bytes)
		}
	}
	_, demands, err := replay.Demands(replay.File(replaytest.Record(t, "app", r)), true)
	testrig.Must(t, err)
	return Trial{Value: value, Fits: demands[0].Replay(allocator.Scenario{LimitBytes: limit}).Fits, Demands: demands}
}

func (p program) search(t *testing.T, limits Limits) (Result, error) {
	return Search(2, limits, func(value int64) (Trial, error) { return p.trial(t, value, limits.TrialBytes), nil })
}

func (p program) largest(t *testing.T, limit int64) int64 {
	return int64(sort.Search(1<<20, func(value int) bool { return !p.trial(t, int64(value)+1, limit).Fits }))
}

func TestTheLargestIsFoundInFewTrials(t *testing.T) {
	const limit = 24 * gib
	for name, c := range map[string]struct {
		program
		most int
	}{
		"a batch":   {func(n int64) []int64 { return []int64{300 * mib, n * 50 * mib, n*7*mib + 4096} }, 4},
		"attention": {func(n int64) []int64 { return []int64{100 * mib, n * 40960, n * n * 128} }, 4},
		"a halo":    {func(n int64) []int64 { return []int64{(n + 2) * (n + 2) * 800} }, 8},
		"a workspace that only large batches have": {func(n int64) []int64 { return []int64{n * 10 * mib, max(n-20, 0)*5*mib + 512} }, 7},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.search(t, Limits{limit, limit})
			want := c.largest(t, limit)
			if err != nil || !got.Confirmed || got.Largest > want || got.Largest+step(got.Largest) <= want || len(got.Trials) > c.most {
				for _, trial := range got.Trials {
					t.Log(trial.Value, trial.Fits)
				}
				t.Errorf("got %d, want %d; %v", got.Largest, want, err)
			}
		})
	}
}

func TestALargerCardGetsAPredictionAndItsCosts(t *testing.T) {
	p := program(func(n int64) []int64 { return []int64{256 * mib, n * 32 * mib} })
	got, err := p.search(t, Limits{80 * gib, 8 * gib})
	if err != nil || got.Confirmed || got.Largest != p.largest(t, 80*gib) || got.UnitBytes != 256*mib || *got.FixedBytes != 2*gib+eventtest.FreshBytes {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestAValueThatChangesNothingIsAnError(t *testing.T) {
	got, err := program(func(int64) []int64 { return []int64{mib} }).search(t, Limits{gib, gib})
	if !errors.Is(err, ErrIgnored) || len(got.Trials) != 3 {
		t.Errorf("%d trials, %v", len(got.Trials), err)
	}
}

func TestAPredictionThatJustMissesIsNotGivenUp(t *testing.T) {
	const limit = 24 * gib
	p := program(func(n int64) []int64 { return []int64{300 * mib, n * mib / 2} })
	want := p.largest(t, limit) * 98 / 100
	got, err := Search(2, Limits{limit, limit}, func(value int64) (Trial, error) {
		trial := p.trial(t, value, limit)
		trial.Fits = value <= want
		return trial, nil
	})
	if err != nil || got.Largest > want || got.Largest+step(got.Largest) <= want || len(got.Trials) > 5 {
		t.Errorf("got %d in %d trials, want %d; %v", got.Largest, len(got.Trials), want, err)
	}
}

// Whatever the model says, the search ends with a value that fitted, just below one that didn't.
func TestAWrongModelStillGivesTheAnswer(t *testing.T) {
	const limit = 24 * gib
	p := program(func(n int64) []int64 { return []int64{300 * mib, n * mib / 2} })
	for _, want := range []int64{2, 3, 5, 77, 1000, 4000, 5300, 6000, 20_000} {
		got, err := Search(2, Limits{limit, limit}, func(value int64) (Trial, error) {
			trial := p.trial(t, value, 0)
			trial.Fits = value <= want
			return trial, nil
		})
		if err != nil || got.Largest > want || got.Largest+step(got.Largest) <= want || len(got.Trials) > 22 {
			t.Errorf("got %d in %d trials, want %d; %v", got.Largest, len(got.Trials), want, err)
		}
	}
}
