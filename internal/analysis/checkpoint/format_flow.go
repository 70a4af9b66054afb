package checkpoint

import (
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
)

// These store package iterations' state, and tensors' lifetimes and holders, by format.go's rules. The first release stored none.

type tracker struct {
	Statements           []*iterations.Statement
	Trails               [2][]iterations.ID
	Current              iterations.ID
	Phase                iterations.Phase
	VisitBytes, Launches int64
	Training             training
	Late                 bool
}

type training struct {
	Passes, Updates, UpdatePass, UpdateStep, Interval, PassesPerStep int64
	Begun, Closed, Updating                                          bool
	StartBytes, HighBytes, PassBytes                                 int64
}

type statement struct {
	Key                                                      uint64
	Stack                                                    uint32
	Phase, Within                                            iterations.Phase
	Native, Worker                                           bool
	Visits, Repeats, Pauses, FirstClock, LastClock, LastTime int64
	Head                                                     iterations.ID
	Trail                                                    int32
	Runs, RunVisits                                          int64
	Body                                                     iterations.Phases
	Pass                                                     int64
	GradKnown, Graph, Consumed                               bool
	FirstBytes, RiseBytes, LargestBytes                      int64
	LastBytes                                                int64 `json:",omitzero"`
}

type earlier struct {
	Listing  bool
	Seq      int64
	Attached bool `json:",omitzero"`
}

type position struct {
	Phase                      iterations.Phase
	Step, Iteration, NeedBytes int64
}

type survival struct {
	Now, Best                          iterations.Streak `json:",omitzero"`
	CeilingBytes, Run, Longer, Shorter int64             `json:",omitzero"`
}

type streak struct {
	First, Last    iterations.Sample `json:",omitzero"`
	Highs, Stalled int64
}

type sample struct{ Iteration, Run, Pass, Clock, Count, Bytes int64 }

type lifetimes struct {
	Phase                                       iterations.Phase
	Pass, PhaseSeq, FirstSeq, LastMade          int64
	Gradients, GradientBytes, MostGradientBytes int64
	GradientSizes                               map[int64]int `json:",omitzero"`
	FirstBackwardSeq                            int64
	Undecided                                   []*ledger.Buffer
	Batch                                       ledger.Batch
}

type batch struct {
	Launches, Count, Bytes int64
	Undecided              int
}

type holders struct {
	Surveys, Nanos, Time int64
	Unfinished           bool
	Holdings             []ledger.Holding
}

type holding struct {
	Device                              int
	Stack                               uint32
	Path, Shape                         string
	Cycle, Varied                       bool
	Count, Bytes, GraphNodes, MostBytes int64
}

func storeFlow(t *iterations.Tracker) *tracker {
	return &tracker{t.Statements, t.Trails, t.Current, t.Phase, t.VisitBytes, t.Launches, training(t.Training), t.Late}
}

func (t *tracker) restore() iterations.Tracker {
	if t == nil {
		return iterations.Tracker{Late: true}
	}
	return iterations.Tracker{
		Statements: t.Statements, Trails: t.Trails, Current: t.Current, Phase: t.Phase, VisitBytes: t.VisitBytes, Launches: t.Launches,
		Training: iterations.Training(t.Training), Late: t.Late,
	}
}
