// Package browsertest opens a report in a headless browser, and works it with a real mouse and keyboard.
package browsertest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/testrig"
)

// browser is what Chromium and Firefox are both asked to do. Places are in the window's pixels.
type browser interface {
	// eval gives an expression's value as JSON, once any promise is settled.
	eval(expression string) (json.RawMessage, error)
	navigate(url string) error
	reload() error
	resize(width, height int) error
	hover(x, y float64) error
	click(x, y float64, times int) error
	drag(from, to, y float64) error
	press(keys string) error
	// takeFaults returns what the page has logged, thrown or requested since the last call.
	takeFaults() []string
}

// Tab is a browser's tab. Its test fails on any exception, and in Chromium on any console message or request.
type Tab struct {
	t testing.TB
	browser
}

// timeout is far more than any test takes. It only ends one whose browser hangs.
const timeout = 4 * time.Minute

func newTab(t testing.TB, b browser) *Tab {
	tab := &Tab{t, b}
	t.Cleanup(func() {
		if faults := tab.TakeFaults(); len(faults) > 0 {
			t.Errorf("the page wasn't quiet:\n%s", strings.Join(faults, "\n"))
		}
	})
	tab.Resize(1280, 900)
	return tab
}

// TakeFaults returns, and forgives, what the page has logged, thrown or requested.
func (tab *Tab) TakeFaults() []string {
	tab.done(nil)
	return tab.takeFaults()
}

// done checks an action's result, and waits until a frame has been drawn.
func (tab *Tab) done(err error) {
	tab.t.Helper()
	testrig.Must(tab.t, err)
	Eval[any](tab, "new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, null)))")
}

// Await waits until an expression is true.
func (tab *Tab) Await(condition string) {
	tab.t.Helper()
	met := Eval[bool](tab, `new Promise(done => {
		const giveUp = Date.now() + 60000;
		const look = () => (`+condition+`) ? done(true) : Date.now() > giveUp ? done(false) : setTimeout(look, 2);
		look();
	})`)
	if !met {
		tab.t.Fatalf("never true: %s\n%s", condition, strings.Join(tab.takeFaults(), "\n"))
	}
	tab.done(nil)
}

const ready = "'ready' in document.body.dataset"

// Load opens a page from a new file, and returns how long it took to be drawn in full.
func (tab *Tab) Load(page []byte) time.Duration {
	tab.t.Helper()
	path := filepath.Join(tab.t.TempDir(), "report.html")
	testrig.Write(tab.t, path, page)
	start := time.Now()
	testrig.Must(tab.t, tab.navigate("file://"+path))
	tab.Await(ready)
	return time.Since(start)
}

// Address returns the page's own.
func (tab *Tab) Address() string { return Eval[string](tab, "location.href") }

// Open goes to an address as a new tab would, with nothing left of the present page.
func (tab *Tab) Open(address string) {
	tab.t.Helper()
	testrig.Must(tab.t, tab.navigate("about:blank"))
	testrig.Must(tab.t, tab.navigate(address))
	tab.Await(ready)
}

// Reload loads the page again.
func (tab *Tab) Reload() {
	tab.t.Helper()
	testrig.Must(tab.t, tab.reload())
	tab.Await(ready)
}

// Back goes back through the page's own history, or with a negative count forward.
func (tab *Tab) Back(count int) {
	tab.t.Helper()
	before := tab.Address()
	Eval[any](tab, fmt.Sprintf("history.go(%d)", -count))
	tab.Await(fmt.Sprintf("location.href !== %q", before))
}

// Resize sets the window's size.
func (tab *Tab) Resize(width, height int) {
	tab.t.Helper()
	tab.done(tab.resize(width, height))
}

// Eval returns the value of an expression.
func Eval[T any](tab *Tab, expression string) (value T) {
	tab.t.Helper()
	text, err := tab.eval(expression)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}
