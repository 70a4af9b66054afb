package webpage_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
	"github.com/gpumem/gpumem/internal/view/words"
)

// asRanks makes one job of several captures. Each is on its own host, where it has the same PID as the others.
func asRanks(t *testing.T, names ...string) (whole *words.Report, ranks []timeline.Process) {
	whole = &words.Report{}
	for i, name := range names {
		_, r, processes := replaytest.Replay(t, job(t, name), replay.AtPeak, webpage.Limits)
		p := processes[0]
		p.PID, p.Placement = 7, ledger.Placement{Host: fmt.Sprint("node", i), Rank: new(int64(i))}
		for _, f := range r.Findings {
			f.PID, f.Rank = p.PID, p.Rank
			whole.Findings = append(whole.Findings, f)
		}
		whole.Report, ranks = r.Report, append(ranks, p)
	}
	return whole, ranks
}

func imbalance(rank int64) words.Finding {
	return words.Finding{Finding: findings.Finding{Kind: "imbalance", PID: 7, Rank: &rank}, Text: words.Text{Headline: "one rank takes more"}}
}

func TestRanksOpenOnTheirOverviewAtOneScale(t *testing.T) {
	r, ranks := asRanks(t, "buckets", "gpt2", "hooked")
	r.Findings = append(r.Findings, imbalance(1))
	tab := browsertest.Start(t)
	tab.Load(webpage.Write(r, ranks))
	tab.Shows("main", "Ranks", "Rank 2 1.53 GiB node2, PID 7 on GPU 0", "!Timeline")
	heights := browsertest.Eval[[]float64](tab, "[...document.querySelectorAll('#multiples .held')].map(area => area.getBoundingClientRect().height)")
	for i, p := range ranks {
		if want := heights[0] * float64(p.Timelines[0].PeakBytes) / float64(ranks[0].Timelines[0].PeakBytes); math.Abs(heights[i]-want) > 0.5 || want < 5 {
			t.Errorf("rank %d is %.1f pixels high, want %.1f", i, heights[i], want)
		}
	}

	tab.Click("#multiples button", "Rank 1")
	search(tab, "adam")
	tab.Shows("#device, #moment, #matches", "node1", "Rank 1", "635 MiB in 152 tensors")
	tab.Click("#multiples button", "Rank 2")
	tab.Shows("#device, #matches", "node2", "48 MiB")
	tab.Back(3)
	tab.Shows("main", "!Timeline")

	tab.Click("#findings > :first-child button", "Show")
	tab.Shows("#findings .process", "Rank 2 Rank 1")
	tab.Shows("#moment, #matches", "Rank 2", "640 MiB")
	tab.Click("#findings > :last-child button", "Show")
	tab.Shows("#findings .badge, #moment, #landmarks [aria-pressed=true]", "Imbalance", "Rank 1", "Peak")
}

func TestAThousandRanks(t *testing.T) {
	r, ranks := asRanks(t, "buckets")
	r.Findings = []words.Finding{imbalance(700), imbalance(30)}
	r.Findings[1].Kind, r.Findings[1].Fatal = findings.KindOOM, true
	var outlines []webpage.Outline
	for rank := int64(1023); rank > 0; rank-- {
		o := webpage.Outline{PID: 7, Rank: &rank, Host: fmt.Sprint("node", rank/8), Device: "H200", PeakBytes: gib, Seconds: 9, Bytes: slices.Repeat([]int64{gib}, 500)}
		o.Summary, o.Command = fmt.Sprintf("<b>rank %d</b>\n  buffers  1 GiB", rank), fmt.Sprintf("gpumem report %d.gpumem -o <img>.html", rank)
		if rank == 700 {
			o.PeakBytes, o.Bytes[333] = 9*gib, 9*gib
		}
		outlines = append(outlines, o)
	}
	tab := browsertest.Start(t)
	tab.Load(webpage.Write(r, ranks, outlines...))
	tab.Shows("#processes-summary", "Peaks are from 1.00 GiB to 9.00 GiB, and their median is 1.00 GiB")
	tab.Shows("#multiples > :nth-child(-n + 4) b, #multiples .failed .peak", "Rank 30 1.00 GiB, out of memory Rank 700 Rank 0 Rank 1")
	if spike := browsertest.Eval[float64](tab, "document.querySelectorAll('#multiples .held')[1].getBBox().height"); tab.Count("#multiples button") != 1024 || spike != 100 {
		t.Errorf("of %d rows, rank 700 reaches %v%% of the scale", tab.Count("#multiples button"), spike)
	}

	tab.Click("#findings button", "Show")
	tab.Shows("#outline", "Rank 700 node87, PID 7, H200", "<b>rank 700</b> buffers", "gpumem report 700.gpumem -o <img>.html")
	if !isInSight(tab, "#outline-summary") {
		t.Error("the summary is out of sight")
	}

	tab.Click("#order button", "By rank")
	if first := browsertest.Eval[string](tab, "[...document.querySelectorAll('#multiples b')].slice(0, 3).map(name => name.textContent).join()"); first != "Rank 0,Rank 1,Rank 2" {
		t.Errorf("the first are %s", first)
	}
	if !isInSight(tab, "#multiples [aria-pressed=true]") {
		t.Error("the chosen rank is out of sight")
	}
	tabTo(t, tab, "#multiples button")
	tab.Type(kb.ArrowRight + kb.Enter)
	tab.Shows("#outline-name", "Rank 701")
	tab.Click("#multiples > :first-child", "Rank 0")
	tab.Shows("main h2", "Timeline", "!Rank 701")
}

func TestProcessesAreNamedByTheirCommands(t *testing.T) {
	tab := open(t, stored(t, "thinned-processes"), replay.AtOOM)
	tab.Shows("#processes", "Processes", "/usr/bin/python3 fragment.py 1.51 GiB, out of memory", "./faults front unknown", "What was thinned is shaded")
	tab.Shows("#moment, #findings > :first-child .process", "fragment.py 1.51 GiB", "PID 13283, /usr/bin/python3 fragment.py")
	tab.Click("#multiples button", "./objects kinds")
	tab.Shows("#device", "PID 13287")
}
