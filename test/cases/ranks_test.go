package cases_test

import (
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
	"github.com/gpumem/gpumem/test/cases"
)

// jobOf takes real jobs' captures for the ranks of one.
func jobOf(t *testing.T, names ...string) *words.Report {
	var b job.Builder
	for rank, name := range names {
		run, err := replay.Open("testdata/captures/"+name+".capture", ledger.Watch{})
		testrig.Must(t, err)
		run.Processes[0].Placement = ledger.Placement{Host: "node", Rank: new(int64(rank)), Ranks: int64(len(names))}
		b.Add(rank, report.Lenient(run, replay.AtPeak))
	}
	return words.DescribeJob(b.Job(0))
}

func TestTheRankThatKeepsTensorsIsNamedWithItsLine(t *testing.T) {
	r := jobOf(t, "hooked-fix", "hooked-fix", "hooked", "hooked-fix")
	if len(r.Findings) != 2 {
		t.Fatalf("got %+v", r.Findings)
	}
	const otherCuBLAS = 64 << 20 // the two were recorded under different settings of its workspace
	f := r.Findings[1]
	ownPeak := func(name string) int64 {
		return cases.Read(t, testrig.Read(t, "testdata/captures/"+name+".json")).TensorPeak
	}
	if f.Kind != findings.KindImbalance || *f.Rank != 2 || *f.Bytes != ownPeak("hooked")-ownPeak("hooked-fix")-otherCuBLAS || !strings.HasPrefix(f.Place.Label, "step (") || !strings.Contains(f.Paragraph(), "activations") {
		t.Errorf("rank %d: %s", *f.Rank, f.Paragraph())
	}
}

func TestRanksWithOtherLayersAreStages(t *testing.T) {
	r := jobOf(t, "varying_lengths", "varying_lengths", "accumulated", "accumulated")
	if len(r.Findings) > 0 || r.Job.Stages != 2 {
		t.Errorf("%d stages, and %+v", r.Job.Stages, r.Findings)
	}
}

func TestAJobThatRanOutFitsOneScreen(t *testing.T) {
	r := jobOf(t, "large_batch", "large_batch", "hooked", "cyclic", "concatenated", "pieces", "new_streams", "with_gradients")
	text := string(render.Job(render.Style{Width: 80}, r, "", "gpumem report", false))
	if strings.Count(text, "\n") > 40 || !strings.Contains(text, "was first: out of memory") || !strings.Contains(text, "more findings") {
		t.Error(text)
	}
}
