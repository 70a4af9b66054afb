package timeline_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
)

func job(t *testing.T, name string) string {
	return testrig.Path(t, "test/cases/testdata/captures/"+name+".capture")
}

func numbersOf(marks []history.Mark) (numbers []int64) {
	for _, m := range marks {
		numbers = append(numbers, m.Number)
	}
	return numbers
}

func TestStepsAreNumberedAsAtNumbersThem(t *testing.T) {
	for _, c := range []struct {
		job, name string
		number    int64
	}{{"gpt2", "backward", 1}, {"accumulated", "forward", 2}, {"lightning_module", "step", 3}, {"longer_batches", "step", 40}} {
		at := fmt.Sprintf("%s#%d", c.name, c.number)
		_, r, processes := replaytest.Replay(t, job(t, c.job), at, history.Limits{Spans: 16, Marks: 1000})
		p, entry := processes[0], r.Entries[0]
		for i, number := range numbersOf(p.Steps) {
			if number != int64(i+1) || len(p.Steps) != int(*entry.Iterations) {
				t.Fatalf("%s has %d iterations, and the steps %v", c.job, *entry.Iterations, numbersOf(p.Steps))
			}
		}
		holds := func(m history.Mark) bool {
			return m.Name == c.name && m.Number == c.number && m.Seq < entry.Moment.Seq && entry.Moment.Seq <= m.EndSeq
		}
		if !slices.ContainsFunc(slices.Concat(p.Steps, p.Phases), holds) {
			t.Errorf("%s: %s is at event %d, and the steps are %+v", c.job, at, entry.Moment.Seq, p.Steps)
		}
	}
}

func TestALongRunKeepsItsLatestSteps(t *testing.T) {
	for name, last := range map[string]int64{"hooked": 40, "longer_batches": 78} {
		_, _, processes := replaytest.Replay(t, job(t, name), replay.AtPeak, history.Limits{Spans: 16, Marks: 10})
		numbers := numbersOf(processes[0].Steps)
		if len(numbers) < 3 || len(numbers) > 15 || numbers[0] != last-int64(len(numbers))+1 || numbers[len(numbers)-1] != last {
			t.Errorf("%s has the steps %v", name, numbers)
		}
	}
}

func TestAPointBeginsAStepThatLastsUntilTheNext(t *testing.T) {
	run := eventtest.Start()
	for i := range uint64(3) {
		run.Mark(event.MarkPoint, 0, fmt.Sprint("frame ", 10*i))
		run.Alloc(0, event.Linear, (i+1)<<30, 1<<20)
	}
	p, _ := follow(t, run.Records, 0, history.Limits{Spans: 16, Marks: 10})
	if !slices.Equal(numbersOf(p.Steps), []int64{1, 2, 3}) || p.Steps[0].EndSeq != p.Steps[1].Seq || p.Steps[2].EndSeq != p.Steps[2].Seq+2 {
		t.Errorf("the steps are %+v", p.Steps)
	}
}
