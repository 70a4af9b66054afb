package webpage_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/view/webpage"
)

func TestSearchFindsWhatIsOnTheScreen(t *testing.T) {
	tab := open(t, job(t, "large_batch"), replay.AtOOM)
	for _, c := range []struct{ text, matches, hue string }{
		{"context", "104 MiB in context", "context"},
		{"torch/optim", "870 MiB in 333 tensors", "optimizer"},
		{"Weights", "419 MiB in weights", "weights"},
		{"pinned", "256 KiB in 7 buffers", "uncharged"},
		{"cached", "633 MiB in cached", "cached"},
	} {
		search(tab, c.text)
		tab.Shows("#matches", c.matches, "!, ")
		if !painted(tab, "timeline", c.hue) || painted(tab, "timeline", "activations") {
			t.Errorf("the timeline doesn't show only %s", c.text)
		}
	}
	tab.Shows("#listing", "Free blocks", "27 free blocks, of 633 MiB in all", "Show the other 15")
	tab.Shows("#buffers tbody tr:first-child", "424 MiB 0x")

	search(tab, "gradients")
	tab.Shows("#matches", "no matches at this moment")
	search(tab, "zebra")
	tab.Shows("#matches", "no matches", "!moment")

	tab.Type(kb.Escape)
	tab.Click("#ledger button", "cached")
	tab.Click("#more", "")
	if rows := tab.Count("#buffers tbody tr"); rows != 27 {
		t.Errorf("%d free blocks are listed", rows)
	}
}

func TestSearchFindsAnAddressInOrJustPastABuffer(t *testing.T) {
	_, r, processes := replaytest.Replay(t, job(t, "wrong_shape"), replay.AtPeak, webpage.Limits)
	tab := open(t, job(t, "wrong_shape"), replay.AtPeak)
	var address, end uint64
	for _, b := range processes[0].Timelines[0].Buffers {
		if b.IsTensor() && b.Address > address {
			address, end = b.Address, b.Address+uint64(b.Bytes)
		}
	}
	if address == 0 {
		t.Fatalf("%s has no buffer", r.Info.Command)
	}
	for at, want := range map[uint64]string{address + 16: "is 16 bytes into it", end: "is just past its end", end + 40: "is 40 bytes past its end"} {
		search(tab, fmt.Sprintf("%#x", at))
		tab.Shows("#matches, #buffers", want, fmt.Sprintf("%#x", address), "in 1 ")
	}
	search(tab, fmt.Sprintf("%#x", end+64<<10))
	tab.Shows("#matches, #buffers", "in 1 segment", "into it")
	search(tab, fmt.Sprintf("%#x", end+64*gib))
	tab.Shows("#matches", "no matches")
	search(tab, fmt.Sprintf("%#x", address)[:7])
	tab.Shows("#matches", "!no matches", "!past")
}
