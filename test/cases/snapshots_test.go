package cases_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/snapshot/snapshottest"
	"github.com/gpumem/gpumem/test/cases"
)

func imported(t *testing.T, snapshot []byte) *report.Report {
	t.Helper()
	run, err := replay.Import(bytes.NewReader(snapshot), "a.pickle", ledger.Watch{})
	testrig.Must(t, err)
	r, err := report.New(run, replay.AtExit)
	testrig.Must(t, err)
	return r
}

// These jobs' findings rest on what no snapshot has: other code's buffers, autograd's state, the collector, or the time after the last tensor.
var beyondSnapshots = []string{
	"with_gradients", "scored_with_gradients", "deleted_model", "cyclic", "new_plans", "starved_collective", "foreign_buffer", "raised_stack", "unneeded_stack",
	"unopened_handles", "new_streams", "sampled_with_gradients",
}

// The snapshots are made from captures, whose blocks' real sizes they have only at the end.
func TestSnapshotsOfRealJobsGetTheSameAnswers(t *testing.T) {
	for _, c := range cases.All {
		if c.Name == "unmapped_pool" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			job, traced := snapshottest.Of(t, "testdata/captures/"+c.Name+".capture"), reportAt(t, c.Name, replay.AtPeak).Report
			if job.Entries() == 0 {
				t.Skip("it made no tensors")
			}
			for _, entries := range []int{job.Entries(), job.Entries() / 2, job.Entries() / 7, 0} {
				r := imported(t, job.Snapshot(entries))
				if entries == job.Entries() {
					sameAnswers(t, r, traced, !slices.Contains(beyondSnapshots, c.Name))
				}
				if job.ReservedBytes == 0 {
					continue
				}
				if got := r.Entries[0].Moment; got.TensorBytes != job.AllocatedBytes || got.Buffers != job.ReservedBytes || r.Partial {
					t.Errorf("with %d entries, %d allocated and %d reserved, want %d and %d", entries, got.TensorBytes, got.Buffers, job.AllocatedBytes, job.ReservedBytes)
				}
				for _, f := range r.Findings {
					if !slices.ContainsFunc(traced.Findings, func(own findings.Finding) bool { return own.Kind == f.Kind }) {
						t.Errorf("with %d entries, a false finding: %+v", entries, f.Evidence)
					}
				}
			}
		})
	}
}

func sameAnswers(t *testing.T, got, want *report.Report, withFindings bool) {
	if a, b := got.Entries[0].Tensors, want.Entries[0].Tensors; b != nil && a.PeakBytes != b.PeakBytes {
		t.Errorf("the tensors' peak is %d, want %d", a.PeakBytes, b.PeakBytes)
	}
	alike := func(a, b findings.Finding) bool {
		sameRate := b.BytesPerIteration == nil || a.BytesPerIteration != nil && math.Abs(float64(*a.BytesPerIteration)/float64(*b.BytesPerIteration)-1) < 0.02
		return a.Kind == b.Kind && a.Cause == b.Cause && sameRate && (b.Place == nil || a.Place.Label == b.Place.Label)
	}
	if withFindings && !slices.EqualFunc(got.Findings, want.Findings, alike) {
		t.Errorf("got %+v\nwant %+v", got.Findings, want.Findings)
	}
}
