package webpage_test

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

// colour is sRGB, from 0 to 255.
type colour [3]float64

// contrast is WCAG's ratio.
func contrast(a, b colour) float64 {
	luminance := func(c colour) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			linear := math.Pow((c[i]/255+0.055)/1.055, 2.4)
			if c[i]/255 <= 0.04045 {
				linear = c[i] / 255 / 12.92
			}
			sum += weight * linear
		}
		return sum + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestEveryFillHasItsOwnHueAndCanBeWrittenOn(t *testing.T) {
	themes := strings.Split(string(testrig.Read(t, testrig.Path(t, "internal/view/webpage/assets/theme.css"))), ":root")[1:]
	notFills := strings.Fields("page card rule hover lane ink soft accent bad warn good managed total")
	for _, theme := range themes {
		hues := map[string]colour{}
		for _, match := range regexp.MustCompile(`--([\w-]+): #(\w{6});`).FindAllStringSubmatch(theme, -1) {
			rgb, err := strconv.ParseUint(match[2], 16, 32)
			testrig.Must(t, err)
			hues[match[1]] = colour{float64(rgb >> 16), float64(rgb >> 8 & 255), float64(rgb & 255)}
		}
		for name, hue := range hues {
			if ratio := contrast(hue, hues["ink"]); ratio < 4.5 && !slices.Contains(notFills, name) {
				t.Errorf("%s, %v, has a contrast of %.2f", name, hue, ratio)
			}
			for other, near := range hues {
				distance := math.Hypot(math.Hypot(hue[0]-near[0], hue[1]-near[1]), hue[2]-near[2])
				if name < other && distance < 24 && !slices.Contains(notFills, name) && !slices.Contains(notFills, other) {
					t.Errorf("%s, %v, is too like %s, %v", name, hue, other, near)
				}
			}
		}
		if len(hues) < 40 || len(themes) != 2 {
			t.Errorf("found %d hues, in one of %d themes", len(hues), len(themes))
		}
	}
}

func TestAColourMeansOneThingAndTheLegendSelectsIt(t *testing.T) {
	tab := open(t, job(t, "large_batch"), replay.AtOOM)
	meanings := map[string]string{}
	for _, stacking := range []string{"Causes", "Roles", "Call sites"} {
		tab.Click("#stacking button", stacking)
		for _, key := range browsertest.Eval[[][2]string](tab, `[...document.querySelectorAll('#legend .swatch, #ledger .swatch')].map(swatch =>
			[getComputedStyle(swatch).backgroundColor, (swatch.closest('button') ?? swatch.nextSibling).textContent])`) {
			if other, taken := meanings[key[0]]; taken && other != key[1] {
				t.Errorf("%s is both %s and %s", key[0], other, key[1])
			}
			meanings[key[0]] = key[1]
		}
	}
	if len(meanings) < 20 || painted(tab, "timeline", "buffers") || !painted(tab, "timeline", "site1") {
		t.Errorf("the call sites aren't in their own colours, of %v", meanings)
	}
	tab.Click("#legend button", "large_batch (training.py:106)")
	tab.Shows("#clear, #buffers", "Only large_batch (training.py:106)", "!job.py")
	if !painted(tab, "timeline", "site0") || painted(tab, "timeline", "site1") {
		t.Error("the selected call site isn't alone, in its own colour")
	}
	tab.Click("#legend [aria-pressed=true]", "")
	tab.Shows("#bar", "!Only")
}

func TestFlameLabelsCanBeRead(t *testing.T) {
	tab := open(t, stored(t, "marks"), replay.AtPeak)
	for _, page := range [][]byte{nil, pageOf(t, job(t, "large_batch"), replay.AtOOM)} {
		if page != nil {
			tab.Load(page)
		}
		for range 2 {
			tab.Click("#theme", "")
			// Painting resolves color-mix, and any opacity.
			labels := browsertest.Eval[[][2]colour](tab, `[...document.querySelectorAll('#flame > *, #flame small')].map(label => {
				const pen = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true}), box = getComputedStyle(label.closest('#flame > *')), own = getComputedStyle(label);
				const paint = (colour, opacity) => {
					Object.assign(pen, {fillStyle: colour, globalAlpha: opacity}).fillRect(0, 0, 1, 1);
					return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
				};
				return [paint(box.backgroundColor, 1), paint(own.color, own.opacity * box.opacity)];
			})`)
			for _, label := range labels {
				if ratio := contrast(label[0], label[1]); ratio < 4.5 {
					t.Errorf("%v has a contrast of %.2f", label, ratio)
				}
			}
			if len(labels) < 8 {
				t.Errorf("there are only %d labels", len(labels))
			}
		}
	}
}

func TestThemesAndWidths(t *testing.T) {
	tab := open(t, job(t, "large_batch"), replay.AtOOM)
	ground := func() string {
		return browsertest.Eval[string](tab, "getComputedStyle(document.documentElement).backgroundColor")
	}
	light := ground()
	tab.Prefer("dark")
	if ground() == light || !painted(tab, "timeline", "weights") {
		t.Error("the page doesn't follow the system into the dark")
	}
	tab.Click("#theme", "Light")
	if ground() != light || !painted(tab, "timeline", "weights") {
		t.Error("the button doesn't bring the light back")
	}
	// As in a notebook's hidden frame, where there is no width at all.
	browsertest.Eval[any](tab, "(document.body.hidden = true, dispatchEvent(new Event('resize')), document.body.hidden = false)")
	for _, width := range []int{360, 950, 2400, 700} {
		tab.Resize(width, 800)
		if browsertest.Eval[bool](tab, "document.documentElement.scrollWidth > innerWidth") || !painted(tab, "timeline", "weights") {
			t.Errorf("the page doesn't fit %d pixels", width)
		}
	}

	// Most of these call sites differ only in their lines.
	tab.Click("#stacking button", "Call sites")
	tab.Shows("#buffers", "forward (modeling_llama.py:64)", "forward (modeling_llama.py:67)")
	tab.Shows("#flame", ":64", ":67", ":175")
	clipped := browsertest.Eval[[]string](tab, `[...document.querySelectorAll('#flame button, #legend, #buffers td, .scroll')]
		.filter(box => box.textContent && box.scrollWidth > box.clientWidth + 1).map(box => box.textContent)`)
	if len(clipped) > 0 {
		t.Errorf("these are cut off: %q", clipped)
	}
}
