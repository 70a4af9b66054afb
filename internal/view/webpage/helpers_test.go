package webpage_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

const mib, gib = 1 << 20, 1 << 30

func TestMain(m *testing.M) { browsertest.Main(m) }

// job returns the path of a real job's capture, and stored that of one from the first release.
func job(t *testing.T, name string) string {
	return testrig.Path(t, "test/cases/testdata/captures/"+name+".capture")
}

func stored(t *testing.T, name string) string {
	return testrig.Path(t, "test/stored/testdata/version1/"+name+".capture")
}

func pageOf(t *testing.T, path, at string) []byte {
	_, r, processes := replaytest.Replay(t, path, at, webpage.Limits)
	return webpage.Write(r, processes)
}

func open(t *testing.T, path, at string) *browsertest.Tab {
	tab := browsertest.Start(t)
	tab.Load(pageOf(t, path, at))
	return tab
}

func openDemo(t *testing.T) *browsertest.Tab {
	return open(t, testrig.Path(t, "internal/cli/demo.capture"), replay.AtOOM)
}

// painted reports whether a canvas has any pixel in one of the theme's colours.
func painted(tab *browsertest.Tab, id, hue string) bool {
	return browsertest.Eval[bool](tab, fmt.Sprintf(`(() => {
		const canvas = document.getElementById(%q), colour = getComputedStyle(canvas).getPropertyValue('--%s');
		const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
		copy.drawImage(canvas, 0, 0);
		const pixels = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		const [red, green, blue] = colour.match(/\w\w/g);
		return pixels.includes(Number('0xff' + blue + green + red));
	})()`, id, hue))
}

// written returns what the canvases have written on them while something is done, with a "|" around each label.
func written(tab *browsertest.Tab, do func()) string {
	browsertest.Eval[any](tab, `(() => {
		const pen = CanvasRenderingContext2D.prototype;
		window.fillText ??= pen.fillText;
		window.labels = [];
		pen.fillText = function (text, ...rest) { labels.push(text); fillText.call(this, text, ...rest); };
	})()`)
	do()
	return browsertest.Eval[string](tab, "`|${labels.join('|')}|`")
}

// laneAt returns how far down the timeline a lane is, as a share of its height. The lowest is 0.
func laneAt(tab *browsertest.Tab, fromBottom int) float64 {
	const laneHeight = 17
	return 1 - (float64(fromBottom)+0.5)*laneHeight/browsertest.Eval[float64](tab, "document.getElementById('timeline').clientHeight")
}

func hasFocus(tab *browsertest.Tab, selector string) bool {
	return browsertest.Eval[bool](tab, fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

func tabTo(t *testing.T, tab *browsertest.Tab, selector string) {
	t.Helper()
	for range 100 {
		tab.Type(kb.Tab)
		if hasFocus(tab, selector) {
			return
		}
	}
	t.Fatalf("Tab never reaches %s", selector)
}

// isInSight reports whether an element starts within the window, and under nothing else.
func isInSight(tab *browsertest.Tab, selector string) bool {
	return browsertest.Eval[bool](tab, fmt.Sprintf(`(() => {
		const found = document.querySelector(%q), box = found.getBoundingClientRect();
		return found.contains(document.elementFromPoint(box.x + 8, box.y + 8));
	})()`, selector))
}

func isZoomed(tab *browsertest.Tab) bool { return tab.Count("#unzoom[aria-disabled=false]") == 1 }

// search pastes over what is in the search box, which is quicker than typing.
func search(tab *browsertest.Tab, text string) {
	browsertest.Eval[any](tab, fmt.Sprintf("(box => (box.focus(), box.select(), document.execCommand('insertText', false, %q)))(document.getElementById('search'))", text))
}
