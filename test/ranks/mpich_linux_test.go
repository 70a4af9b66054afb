package ranks

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

func mpirun(t *testing.T) string {
	return testrig.Tool(t, "mpirun.mpich") + " -launcher fork -hosts localhost "
}

func TestRanksShareOneNameAndOneSummary(t *testing.T) {
	s := newSite(t)
	output := s.expect(0, mpirun(t)+"-n 4 gpumem trace -o run.gpumem -- ./rank '*:leak' 2:gather",
		"ranks 0-3: grows 16 MiB", "rank 2: holds 2.00 GiB more than its peers, 2.00 GiB of it from gather ", `finished 0-1, 3 `,
		`Of its 4 GPUs \(NVIDIA H100 80GB HBM3\), the job needed 3.82 GiB on the fullest and 1.82 GiB on the emptiest, and had 79.18 GiB on each`)
	s.hasOneSummary(output)
	r := s.report("run.gpumem", 0, 1, 2, 3)
	if len(r.Findings) != 2 || len(r.Findings[0].Ranks) != 4 || r.Findings[1].Kind != "imbalance" || r.Findings[1].Rank != 2 || r.Findings[1].Bytes != 2048*mib || r.Partial {
		t.Errorf("got %+v", r)
	}
	s.report("run.gpumem --rank 3", 3)
	s.report("run.gpumem run.gpumem.ranks/*/*", 0, 1, 2, 3)
	s.expect(0, "gpumem buffers run.gpumem --rank 2", "^23 buffers|^22 buffers at the peak: rank 2 on ", "gather")
	s.expect(0, "gpumem fit run.gpumem --rank 1 --mem 2GiB", "fits")
	s.expect(1, "gpumem fit run.gpumem --mem 2GiB", "rank 2 on")
	s.expect(0, "gpumem diff run.gpumem run.gpumem --rank 2 --threshold 1%")
	s.expect(2, "gpumem report run.gpumem --rank 4", "no recording of rank 4")
	s.expect(1, "gpumem report run.gpumem --max-peak 3GiB", "failed --max-peak: rank 2 reached")
	s.expect(0, "gpumem report run.gpumem --at exit", "at exit.*rank 3 on")
	s.expect(0, "gpumem report run.gpumem --format pprof | wc -c", "[0-9]{3}")
	if trace := s.expect(0, "gpumem report run.gpumem --format perfetto"); strings.Count(trace, `"name":"rank `) != 4 {
		t.Error("Perfetto hasn't a track for each")
	}
}

func TestOnlyTheLatestJobIsRead(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+"-n 4 gpumem trace -q -o run.gpumem -- ./rank 3:gather")
	s.expect(0, mpirun(t)+"-n 2 gpumem trace -o run.gpumem -- ./rank", "no findings 2 ranks on 1 host")
	s.report("run.gpumem", 0, 1)
	s.expect(0, "mkdir -p copy/a copy/b && cp run.gpumem copy/a && cp -r run.gpumem.ranks copy/b")
	s.report("copy", 0, 1)
	s.expect(0, mpirun(t)+"-n 1 gpumem trace -o run.gpumem -- ./rank", "at the peak")
	s.report("run.gpumem", 0)
	s.report("$(dirname run.gpumem.ranks/*/3*)", 0, 1, 2, 3)
}

func TestTwoRunsInOneLaunchAreKeptApart(t *testing.T) {
	s := newSite(t)
	const trace = "gpumem trace -q -o run.gpumem -- ./rank "
	s.expect(0, mpirun(t)+"-n 2 sh -c '"+trace+"1:gather 1:late; "+trace+"'")
	if r := s.report("run.gpumem", 0, 1); len(r.Findings) > 0 || r.Partial {
		t.Errorf("got %+v", r)
	}
}

func TestUnrelatedRunsAreRefused(t *testing.T) {
	s := newSite(t)
	s.expect(0, "mkdir both; for n in 1 2; do gpumem trace -q -o both/$n -- "+mpirun(t)+"-n 2 ./rank; gpumem trace -q -o plain$n ./rank; done")
	s.expect(2, "gpumem report both", "different runs")
	s.expect(2, "gpumem report plain1 plain2", "different runs")
}

func TestANumberInASharedNameIsNoRanksOwn(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"gpt1.gpumem", "exp.1.gpumem"} {
		// Rank 1 takes the name, and lasts until rank 0 has come.
		s.File("both", `until test $PMI_RANK = 1 -o -e $1; do sleep 0.01; done
exec gpumem trace -o $1 -- sh -c "until test -e $1.ranks/*/0.gpumem; do sleep 0.01; done; exec ./rank"`)
		s.hasOneSummary(s.expect(0, mpirun(t)+"-n 2 sh both "+name, "2 ranks"))
	}
}

func TestAJobHasItsOwnSummaryBesideAnother(t *testing.T) {
	s := newSite(t)
	s.hasOneSummary(s.expect(0, mpirun(t)+"-n 2 gpumem trace -- ./rank '*:late' & sleep 0.2; "+mpirun(t)+"-n 3 gpumem trace -q -- ./rank; wait", "2 ranks"))
}

func TestOneRankIsOnePlainFile(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+"-n 1 gpumem trace -q -- ./rank && echo rank.*", "^rank.gpumem$")
}

func TestNamesThatDifferByRankWorkAsWithNoLauncher(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+`-n 2 sh -c 'gpumem trace -q -o run.$PMI_RANK.gpumem -- ./rank' && echo run.*`, "^run.0.gpumem run.1.gpumem$")
	s.expect(0, "gpumem report run.1.gpumem --fail-on any", "at the peak")
	s.report("run.0.gpumem run.1.gpumem", 0, 1)
	s.expect(0, mpirun(t)+`-n 2 sh -c 'gpumem trace -q -o pid-$$ -- ./rank; gpumem report pid-$$ --fail-on any'`)
}

func TestAMissingRankIsNamedAndFailsAGate(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+`-n 4 sh -c 'test $PMI_RANK = 2 || gpumem trace -q -o run.gpumem -- ./rank'`)
	if r := s.report("run.gpumem", 0, 1, 3); !r.Partial || !slices.Equal(r.Job.Missing, []int{2}) {
		t.Errorf("got %+v", r)
	}
	s.expect(1, "gpumem report run.gpumem --fail-on oom", "no recording of rank 2", "can't pass")
	s.expect(1, mpirun(t)+`-n 2 gpumem trace -q -o early.gpumem -- sh -c 'test $PMI_RANK = 0 && ./rank'`)
	s.expect(1, "gpumem report early.gpumem --fail-on oom", "no recording of rank 1")
	s.expect(1, `gpumem trace -q -o node.gpumem -- sh -c 'for n in 0 1; do RANK=$n WORLD_SIZE=4 ./rank; done'; gpumem report node.gpumem --fail-on oom`, "no recording of ranks 2-3")
	s.expect(0, "gpumem trace -q -o inner.gpumem -- "+mpirun(t)+"-n 3 ./rank 0:direct; gpumem report inner.gpumem --fail-on oom", "Rank 0 used no GPU")
}

func TestTheRankThatRanOutFirstLeads(t *testing.T) {
	s := newSite(t)
	output := s.expect(1, mpirun(t)+"-n 4 gpumem trace -o run.gpumem -- ./rank 1:after 1:fill 3:fill", "^gpumem: rank 3 was first: out of memory")
	s.hasOneSummary(output)
	s.expect(0, "gpumem report run.gpumem", "rank 3 was first: out of memory", "Rank 1 ran out later", "needed at least 80.51 GiB on the fullest")
}

func TestIdleContextsAreSaidOnceAndPassAnyGate(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+"-n 4 gpumem trace -q -o run.gpumem -- ./rank '*:watch' 1:gather")
	s.expect(0, "gpumem report run.gpumem --fail-on any", "ranks 1-3: an idle context on GPU 0 takes 518 MiB, from watchdog", "That GPU is rank 0's")
	s.expect(1, "gpumem report run.gpumem --fail-on imbalance", "failed --fail-on imbalance: rank 1: holds")
}

func TestRanksThatDoOtherWorkAreANote(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+"-n 4 gpumem trace -o run.gpumem -- ./rank 0:direct 3:other", "^gpumem: no findings", "Rank 0 used no GPU", "2 kinds of work")
	s.expect(0, "gpumem report run.gpumem --fail-on any,imbalance")
}

func TestALauncherInsideTraceGivesOneFile(t *testing.T) {
	s := newSite(t)
	s.expect(0, "gpumem trace -o run.gpumem -- "+mpirun(t)+"-n 2 ./rank 0:leak && echo run.*", "rank 0: grows 16 MiB an iteration, from keep_sample", "rank 0: holds 320 MiB more", "run.gpumem$")
	s.report("run.gpumem --rank 1", 1)
}
