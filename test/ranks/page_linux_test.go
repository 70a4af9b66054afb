package ranks

import (
	"testing"

	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

func TestMain(m *testing.M) { browsertest.Main(m) }

// It has two more ranks than get whole timelines.
func TestThePageOpensOnAllRanksAndLeadsIntoEach(t *testing.T) {
	s := newSite(t)
	s.expect(0, mpirun(t)+"-n 10 gpumem trace -q -o run.gpumem -- ./rank 9:gather")
	tab := browsertest.Start(t)
	tab.Load([]byte(s.expect(0, "gpumem report run.gpumem --format html")))
	tab.Shows("main", "Holds 2.00 GiB more", "Of its 4 GPUs", "!Timeline")
	if n := tab.Count("#multiples button"); n != 10 {
		t.Errorf("%d ranks", n)
	}
	tab.Click("#findings button", "Show")
	tab.Shows("#matches", "2.00 GiB in 1 buffer")
	tab.Click("#multiples button", "Rank 8")
	tab.Shows("#outline", "load_model (rank.c:", "gpumem report run.gpumem --rank 8 -o rank8.html")
}
