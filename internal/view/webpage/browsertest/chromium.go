package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/gpumem/gpumem/internal/testrig"
)

type chromium struct {
	ctx context.Context
	// Its events arrive on another goroutine.
	mutex  sync.Mutex
	file   string
	faults []string
}

// shared is the Chromium that a package's tests take turns with, because starting it takes longer than most of them.
var shared struct {
	ctx  context.Context
	stop context.CancelFunc
}

// Main runs the tests of a package that calls Start, and then ends Chromium.
func Main(m *testing.M) {
	m.Run()
	if shared.ctx != nil {
		_ = chromedp.Cancel(shared.ctx) // lets it finish with its profile, which is then removed
		shared.stop()
	}
}

// Start opens a tab of Chromium's until the end of the test, which must not be parallel.
func Start(t testing.TB) *Tab {
	t.Helper()
	if shared.ctx == nil {
		options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(testrig.Tool(t, "chromium")),
			chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
		shared.ctx, shared.stop = chromedp.NewExecAllocator(context.Background(), options...)
		shared.ctx, _ = chromedp.NewContext(shared.ctx)
		testrig.Must(t, chromedp.Do(shared.ctx, chromedp.Navigate("about:blank")))
	}
	c := &chromium{}
	ctx, closeTab := chromedp.NewContext(shared.ctx, chromedp.WithListener(c.note))
	t.Cleanup(closeTab)
	ctx, stopTimer := context.WithTimeout(ctx, timeout)
	t.Cleanup(stopTimer)
	c.ctx = ctx
	return newTab(t, c)
}

func (c *chromium) note(event any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != c.file && !strings.HasPrefix(e.Request.URL, "data:") {
			c.faults = append(c.faults, "a request for "+e.Request.URL)
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *log.EventEntryAdded:
		text, _ := json.Marshal(e) // it came as JSON
		c.faults = append(c.faults, fmt.Sprintf("%T %s", e, text))
	}
}

func (c *chromium) takeFaults() (faults []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	faults, c.faults = c.faults, nil
	return faults
}

func (c *chromium) eval(expression string) (json.RawMessage, error) {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](asJSON(expression), chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func asJSON(expression string) string {
	return "Promise.resolve((" + expression + ")).then(value => JSON.stringify(value ?? null))"
}

func (c *chromium) navigate(url string) error {
	c.mutex.Lock()
	c.file, _, _ = strings.Cut(url, "#")
	c.mutex.Unlock()
	return chromedp.Do(c.ctx, chromedp.Navigate(url))
}

func (c *chromium) reload() error { return chromedp.Do(c.ctx, chromedp.Reload()) }

func (c *chromium) resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c *chromium) hover(x, y float64) error {
	return chromedp.Do(c.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

func (c *chromium) click(x, y float64, times int) error {
	var clicks []chromedp.Action[chromedp.Void]
	for i := range times {
		clicks = append(clicks, chromedp.MouseClickXY(x, y, chromedp.ClickCount(i+1)))
	}
	return chromedp.Do(c.ctx, clicks...)
}

func (c *chromium) drag(from, to, y float64) error {
	return chromedp.Do(c.ctx, chromedp.DragAndDropXY(from, y, to, y, 2))
}

func (c *chromium) press(keys string) error { return chromedp.Do(c.ctx, chromedp.KeyEvent(keys)) }

// Prefer sets the system's colour scheme in Chromium, to "light" or "dark". It waits until the page has been told, which
// can take more than one frame.
func (tab *Tab) Prefer(scheme string) {
	tab.t.Helper()
	Eval[any](tab, fmt.Sprintf(`(() => {
		window.scheme = matchMedia('(prefers-color-scheme: %s)');
		window.told = scheme.matches;
		scheme.onchange = () => window.told = true;
	})()`, scheme))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(tab.browser.(*chromium).ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	testrig.Must(tab.t, err)
	tab.Await("told")
}
