package webpage_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

func TestControlsKeepTheRestOfTheView(t *testing.T) {
	tab := open(t, job(t, "gpt2"), replay.AtPeak)
	tab.DoubleClickAt("#timeline", 0.4, laneAt(tab, 1))
	tab.Shows("#moment", "step 2")
	if !isZoomed(tab) {
		t.Error("a double click on a step ends unzoomed")
	}

	moment := tab.Text("#moment")
	inTime := written(tab, func() { tab.Click("#spacing button", "Time") })
	if !isZoomed(tab) || !strings.Contains(inTime, "|step 2|") || strings.Contains(inTime, "|step 3|") {
		t.Errorf("the other axis shows %s", inTime)
	}
	tab.Shows("#moment", moment)

	search(tab, "adam")
	matches := tab.Text("#matches")
	for _, stacking := range []string{"Causes", "Call sites", "Roles"} {
		tab.Click("#stacking button", stacking)
		tab.Shows("#selection, #stacking [aria-pressed=true]", "“adam”", matches, stacking)
	}

	tab.Type(kb.Escape)
	tab.Click("#flame button[aria-label*='training.py']", "")
	selected := tab.Text("#selection, #buffers")
	tab.Shows("#flame", "!_call_impl")
	tab.Click("label", "Library frames")
	tab.Shows("#selection, #buffers", selected)
	tab.Shows("#flame", "_call_impl")

	tab.Click("#clear", "")
	tab.Click("#buffers td button", "update")
	for _, control := range []string{"#earlier", "#next-step", "#landmarks button"} {
		tab.Click(control, "")
		tab.Shows("#buffers .stack", "adam.py")
	}

	tab.DoubleClickAt("#timeline", 0.5, 0.5)
	if isZoomed(tab) {
		t.Error("a double click on the chart doesn't show the whole run")
	}
}

func TestNoControlDropsTheKeyboardsFocus(t *testing.T) {
	tab := browsertest.Start(t)
	for _, path := range []string{job(t, "hooked"), stored(t, "thinned-processes")} {
		tab.Load(pageOf(t, path, replay.AtPeak))
		// Each is pressed twice, because the first press may leave it with nothing to do.
		dropped := browsertest.Eval[[]string](tab, `(() => {
			const dropped = [], pressed = new Set(), kindOf = control => control.id || control.closest('[id]').id + control.className;
			const next = () => [...document.querySelectorAll('button, [type=checkbox]')].find(c => c.checkVisibility() && !pressed.has(kindOf(c)));
			for (let control; control = next();) {
				pressed.add(kindOf(control));
				const kind = kindOf(control);
				control.focus();
				for (let i = 0; i < 2; i++) {
					document.activeElement.click();
					if (document.activeElement === document.body || !document.activeElement.checkVisibility()) dropped.push(kind);
				}
			}
			return pressed.size < 15 ? ['too few were pressed'] : dropped;
		})()`)
		if len(dropped) > 0 {
			t.Errorf("%s: %v", path, dropped)
		}
	}
}

func TestTheMomentFollowsTheZoom(t *testing.T) {
	tab := open(t, job(t, "gpt2"), replay.AtTensors)
	tab.Shows("#ledger", "optimizeradam 625 MiB")
	tab.ClickAt("#timeline", 0.19, laneAt(tab, 0))
	tab.Shows("#moment", "step 1, backward")
	tab.Shows("#ledger, #buffers", "optimizer 0 B", "!adam")

	_, _, processes := replaytest.Replay(t, job(t, "gpt2"), replay.AtPeak, webpage.Limits)
	var total, tensors int64
	for _, phase := range processes[0].Phases {
		for _, s := range processes[0].Timelines[0].Samples {
			inPass := phase.Name == "backward" && phase.Number == 1 && s.Seq > phase.Seq && s.Seq <= phase.EndSeq
			if inPass && (s.Total() > total || s.Total() == total && s.TensorBytes > tensors) {
				total, tensors = s.Total(), s.TensorBytes
			}
		}
	}
	tab.Shows("#moment", size.Format(total))
	tab.Shows("#ledger tr:first-child", size.Format(tensors))

	moment := tab.Text("#moment")
	tab.Type("+-0")
	tab.Shows("#moment", moment)
	tab.Drag("#timeline", 0.56, 0.6)
	tab.Shows("#moment", "step 3")
}

func TestSteps(t *testing.T) {
	tab := open(t, job(t, "gpt2"), replay.AtPeak)
	lanes := written(tab, func() { tab.Resize(1400, 900) })
	if !strings.Contains(lanes, "|step 1|step 2|step 3|step 4|") || !strings.Contains(lanes, "|backward|") {
		t.Errorf("the timeline says %s", lanes)
	}
	tab.Hover("#timeline", 0.4, 0.5)
	tab.Shows("#tip", "step 2, backward")
	tab.Hover("#timeline", 0.4, laneAt(tab, 0))
	tab.Shows("#tip", "step 2, backward", " from ")

	tab.ClickAt("#timeline", 0.5, 0.5)
	tab.Type(kb.Home + "]]")
	tab.Shows("#moment", "step 2")
	tab.Type("[")
	tab.Shows("#moment", "step 1")
	tab.Click("#next-step", "")
	tab.Shows("#moment", "step 2")

	tab.Click("#marks [aria-label='Go to step number']", "")
	tab.Type("4" + kb.Enter)
	tab.Shows("#moment", "step 4")
	if !isInSight(tab, "#timeline") || !hasFocus(tab, "#timeline") {
		t.Error("the table doesn't lead to the timeline")
	}
	tab.Click("#marks [aria-label='Go to backward in step']", "")
	tab.Type("3" + kb.Enter)
	tab.Shows("#moment", "step 3, backward")

	// This program has no framework, and marks its own steps.
	tab.Load(pageOf(t, stored(t, "marks"), replay.AtPeak))
	tab.Shows("#marks", "Net change, summed over all times", "step 12 1.35 GiB +816 MiB")
	tab.Click("#marks [aria-label='Go to step number']", "")
	tab.Type("7" + kb.Enter)
	tab.Shows("#moment", "step 7")
	tab.Click("#marks button", "step")
	tab.Shows("#moment", "step 12")
}
