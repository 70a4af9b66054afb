package webpage_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

// seen is all that the page shows, down to its pictures.
func seen(tab *browsertest.Tab) []string {
	return append(browsertest.Eval[[]string](tab, `[
		document.documentElement.dataset.theme,
		[...document.querySelectorAll('input')].map(box => box.value + box.checked).join(),
		[...document.querySelectorAll('[aria-pressed=true]')].map(pressed => pressed.textContent).join(),
		String([...document.getElementById('timeline').toDataURL()].reduce((hash, c) => hash * 31 + c.charCodeAt(0) | 0, 0)),
	]`), tab.Text("header, main"))
}

func TestTheMainPath(t *testing.T) {
	page := pageOf(t, job(t, "hooked"), replay.AtPeak)
	for name, start := range map[string]func(testing.TB) *browsertest.Tab{"Chromium": browsertest.Start, "Firefox": browsertest.StartFirefox} {
		t.Run(name, func(t *testing.T) {
			tab := start(t)
			tab.Load(page)
			views := [][]string{seen(tab)}
			// step checks that something has changed, and notes what for Back. The pointer would leave a line on the picture.
			step := func(selector string, phrases ...string) {
				t.Helper()
				tab.Hover("#history h2", 0.5, 0.5)
				tab.Shows(selector, phrases...)
				if slices.Equal(seen(tab), views[len(views)-1]) {
					t.Fatal("nothing changed")
				}
				views = append(views, seen(tab))
			}
			if !painted(tab, "timeline", "activations") || !painted(tab, "map", "weights") {
				t.Error("the timeline or the map is blank")
			}
			tab.Click("#findings button", "Show")
			step("#selection, #buffers .stack", "640 MiB in 40 tensors", "step (keeping.py:20)")
			tab.Drag("#timeline", 0.3, 0.5)
			step("#moment", "step 19")
			tab.ClickAt("#timeline", 0.5, 0.5)
			step("#moment, #matches", "step 14", "224 MiB in 14 tensors")
			tab.Type("]")
			step("#moment", "step 15")
			tab.Click("#ledger button", "optimizer")
			step("#selection", "Only optimizer")
			tab.Click("#search", "")
			tab.Type("adam.py:178")
			step("#matches", "24 MiB in 6 tensors")
			tab.Click("#spacing button", "Time")
			step("#spacing [aria-pressed=true]", "Time")
			tab.Click("#buffers td button", "update")
			step("#buffers .stack", "_init_group (adam.py:178)")
			tab.Click("#theme", "Dark")
			step("#theme", "Light")

			same := func(after string, want []string) {
				t.Helper()
				if diff := cmp.Diff(want, seen(tab)); diff != "" {
					t.Fatalf("after %s, at %s:\n%s", after, tab.Address(), diff)
				}
			}
			last, address := views[len(views)-1], tab.Address()
			tab.Reload()
			same("a reload", last)
			for _, earlier := range slices.Backward(views[:len(views)-1]) {
				tab.Back(1)
				same("Back", earlier)
			}
			tab.Back(-1)
			same("Forward", views[1])
			tab.Open(address)
			same("opening the address anew", last)
		})
	}
}

func TestAHeldKeyIsOneStepAndEndsInTheAddress(t *testing.T) {
	tab := open(t, job(t, "large_batch"), replay.AtOOM)
	before := tab.Text("#ledger")
	browsertest.Eval[any](tab, "document.getElementById('timeline').focus()")
	tab.Type(strings.Repeat(kb.ArrowLeft, 25))
	tab.Await("location.hash === '#moment=' + document.getElementById('timeline').ariaValueNow")
	tab.Back(1)
	tab.Shows("#ledger", before)
}

func TestAnEditedAddressStillOpens(t *testing.T) {
	tab := open(t, job(t, "pieces"), replay.AtOOM)
	file := tab.Address()
	for _, hash := range []string{
		"process=9&moment=-1&zoom=5,2&bands=x&axis=&map=0&rows=x&theme=blue&sort=constructor&only=constructor:1&open=1e9",
		"moment=99999&zoom=70000,80000&open=99999&only=buffer:99999", "only=finding:7", "only=frames:tensors/9999", "only=line:absent&search=%",
		"zoom=0,0.000000001&axis=time",
	} {
		tab.Open(file + "#" + hash)
		tab.Shows("body", "Timeline", "total", "!NaN", "!undefined", "!Infinity")
	}
}
