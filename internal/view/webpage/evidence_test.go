package webpage_test

import (
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

func TestShowSelectsWhatLeaksWithTheCardsFigure(t *testing.T) {
	tab := browsertest.Start(t)
	for _, path := range []string{job(t, "gan_keeps_samples"), job(t, "new_streams"), stored(t, "opencl")} {
		_, r, processes := replaytest.Replay(t, path, replay.AtPeak, webpage.Limits)
		tab.Load(webpage.Write(r, processes))
		search(tab, "absent")
		tab.Click("#findings button", "Show")
		figure := size.Format(*r.Findings[0].Bytes)
		tab.Shows("#findings > :first-child", figure)
		tab.Shows("#matches", figure+" in ")
		tab.Shows("#buffers-summary", "holding "+figure)
		tab.Shows("#buffers .stack", r.Findings[0].Place.Label)
		tab.Shows("#matches", "!finding")
	}
	tab.Load(pageOf(t, job(t, "with_gradients"), replay.AtPeak))
	tab.Click("#findings button", "Show")
	tab.Shows("#matches", "865 MiB in", "The finding counts 609 MiB of that")
}

func TestShowDrawsFragmentationAgainstItsLimit(t *testing.T) {
	tab := open(t, job(t, "pieces"), replay.AtPeak)
	timeline := written(tab, func() { tab.Resize(1200, 700) })
	if !strings.Contains(timeline, "|the limit: PyTorch’s memory fraction of 2.00 GiB|") {
		t.Errorf("the timeline says %s", timeline)
	}
	drawn := written(tab, func() { tab.Click("#findings button", "Show") })
	for _, want := range []string{"|64 MiB free|", "|The request that failed: 512 MiB|", "|Left under PyTorch’s memory fraction of 2.00 GiB: 256 MiB|"} {
		if !strings.Contains(drawn, want) {
			t.Errorf("want %s, in %s", want, drawn)
		}
	}
	if !isInSight(tab, "#map") {
		t.Error("the map is out of sight")
	}
	tab.Shows("#selection, #map-summary, #listing", "Only cached", "896 MiB is free in 14 blocks, and the largest is 64 MiB", "Free blocks")
}

func TestShowOpensAnOverrunBufferAndItsBytes(t *testing.T) {
	tab := open(t, stored(t, "guard"), replay.AtPeak)
	search(tab, "absent")
	tab.Click("#findings button", "Show")
	tab.Shows("#buffers", "into_a_neighbor (faults.cu:93)", "Written past its end, at offsets 512 to 767", "its 512 bytes 2a 2a", "and 240 more")
	if tab.Count("#buffers .entry") != 1 || !isInSight(tab, "#buffers .fault") {
		t.Errorf("the table has %q", tab.Text("#buffers"))
	}
	tab.Click("#findings > button", "more findings")
	tab.Click("#findings > :nth-child(5) button", "Show")
	tab.Shows("#buffers", "far_into_the_zone", "its 4,096 bytes 900 bytes untouched 2a 2a 2a 2a", "!into_a_neighbor")

	// This buffer is one of 500 at its address, and a long run's sampling must keep it.
	_, r, processes := replaytest.Replay(t, stored(t, "guard"), replay.AtPeak, history.Limits{Spans: 4, Buffers: 50})
	r.Findings = r.Findings[8:9]
	tab.Load(webpage.Write(r, processes))
	tab.Click("#findings button", "Show")
	tab.Shows("#buffers", "one_iteration_in_500", "offsets 1,048,580 to 1,048,583")

	tab.Load(pageOf(t, stored(t, "thinned-processes"), replay.AtPeak))
	tab.Click("#findings > :nth-child(3) button", "Show")
	tab.Shows("#selection", "into_a_neighbor", "wasn’t live at any moment that was kept")
}

func TestAClickOnTheMapOpensOneRow(t *testing.T) {
	tab := open(t, job(t, "pieces"), replay.AtPeak)
	for _, grouping := range []string{"grouped", "single"} {
		summary, rows := tab.Text("#buffers-summary"), tab.Count("#buffers .entry")
		tab.ClickAt("#map", 0.1, 0.02)
		tab.Shows("#buffers-summary, #buffers .stack", summary, "64 MiB at 0x", "block (job.py:23)")
		if tab.Count("#buffers .entry") != rows || tab.Count("#buffers .stack") != 1 {
			t.Errorf("%s, the table has %q", grouping, tab.Text("#buffers"))
		}
		tab.Click("#buffers [aria-expanded=true]", "")
		tab.Click("label", "Group by call site")
	}
	search(tab, "absent")
	tab.ClickAt("#map", 0.1, 0.02)
	tab.Hover("#map", 0.11, 0.02)
	tab.Shows("#tip", "The selection leaves it out")
	tab.Shows("#buffers", "!job.py")
}

func TestTheAnswerComesBeforeTheEvidence(t *testing.T) {
	load := func(tab *browsertest.Tab, name, at string) {
		run, r, processes := replaytest.Replay(t, job(t, name), at, webpage.Limits)
		run.Reopen = replay.File(job(t, name))
		tab.Load(webpage.Write(r, processes))
	}
	tab := browsertest.Start(t)
	load(tab, "large_batch", replay.AtOOM)
	tab.Shows(".remedies .enough", "Turn on gradient checkpointing. That saves about 4.13 GiB (estimated), which is enough.", "!Adafactor")
	tab.Shows("#stacking [aria-pressed=true], #moment", "Roles", "step 2, forward")
	tab.Shows("#ledger .role", "5.85 GiB", "optimizeradam 838 MiB", "419 MiB")
	tab.Shows("#settings-part", "9.03 GiB 8.29 GiB expandable_segments:True", "10.05 GiB 9.32 GiB the default (recorded)", "It ran out of memory")
	tab.Shows("main", "!Holders")

	load(tab, "hooked", replay.AtPeak)
	tab.Shows("main h2", "more Timeline Ledger Holders Allocator settings Call stacks Address map Buffers The whole run")
	tab.Shows("#holders", "256 MiB 16 outputs in hooked() float32[2048, 2048]")
	search(tab, "float32")
	tab.Shows("#matches", "MiB", "!no matches")
	tab.Back(1)
	tab.Click("#holders button", "outputs in hooked()")
	tab.Click("#buffers td button", "keeping.py:20")
	tab.Shows("#matches, #buffers .stack", "640 MiB in 40 tensors", "kept by outputs in hooked()")

	tab.Load(pageOf(t, job(t, "pieces"), replay.AtOOM)) // which can't be read again
	tab.Shows("#settings-part", `"gpumem fit CAPTURE"`, "!Need")
}
