package ranks

import (
	"slices"
	"testing"
)

// This stands for torchrun, with two ranks on each of two nodes. It gives no ID that tells two runs apart.
const torchrun = `node=${2#*=}; shift 2
for rank in 0 1; do RANK=$((2 * node + rank)) WORLD_SIZE=4 "$@" & done; wait`

func node(number string) string {
	return "gpumem trace -o run.gpumem -- sh ./torchrun --nnodes=2 --node_rank=" + number + " ./rank '*:late' "
}

func TestTorchrunOnEachNode(t *testing.T) {
	s := newSite(t)
	s.File("torchrun", torchrun)
	for range 2 {
		s.hasOneSummary(s.expect(0, node("0")+"& "+node("1")+"3:gather; wait", "rank 3: holds 2.00 GiB more", "4 ranks"))
	}
	s.report("run.gpumem", 0, 1, 2, 3)
	s.report("run.gpumem --rank 3", 3)

	s.expect(0, node("0"), "no recording of ranks 2-3")
	if r := s.report("run.gpumem", 0, 1); !r.Partial || !slices.Equal(r.Job.Missing, []int{2, 3}) {
		t.Errorf("got %+v", r)
	}
}
