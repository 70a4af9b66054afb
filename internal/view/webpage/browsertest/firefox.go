package browsertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/testrig"
)

// firefox speaks Marionette, which is WebDriver's commands on a socket of Firefox's own, and so needs no driver.
type firefox struct {
	conn net.Conn
	in   *bufio.Reader
	// thrown holds the exceptions of pages that have been left.
	thrown []string
}

// With port 0 it picks a free one, and writes that into the profile. The page is a file, so no name need resolve.
const preferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

type object = map[string]any

// StartFirefox runs Firefox until the end of the test.
func StartFirefox(t testing.TB) *Tab {
	t.Helper()
	program, err := exec.LookPath("firefox")
	if err != nil {
		program = testrig.Tool(t, "firefox-esr")
	}
	profile := t.TempDir()
	testrig.Write(t, filepath.Join(profile, "user.js"), []byte(preferences))
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+profile)
	testrig.Must(t, cmd.Start())
	f := &firefox{}
	t.Cleanup(func() {
		if f.conn == nil || f.call("Marionette:Quit", object{}, nil) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait() // it must have finished with its profile before that is removed
	})
	testrig.Must(t, f.connect(profile))
	testrig.Must(t, f.call("WebDriver:NewSession", object{}, nil))
	testrig.Must(t, f.call("WebDriver:SetTimeouts", object{"script": timeout.Milliseconds()}, nil))
	return newTab(t, f)
}

func (f *firefox) connect(profile string) error {
	deadline := time.Now().Add(timeout)
	var port []byte
	for len(port) == 0 && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")) // it isn't there until Firefox listens
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	if err != nil {
		return err
	}
	f.conn, f.in = conn, bufio.NewReader(conn)
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	var greeting any
	return f.read(&greeting)
}

// read takes one message, which is its length, a colon and JSON.
func (f *firefox) read(into any) error {
	var length int
	if _, err := fmt.Fscanf(f.in, "%d:", &length); err != nil {
		return err
	}
	message := make([]byte, length)
	if _, err := io.ReadFull(f.in, message); err != nil {
		return err
	}
	return json.Unmarshal(message, into)
}

// call waits for each reply before the next command, so every one can have the same id.
func (f *firefox) call(command string, parameters object, result any) error {
	message, err := json.Marshal([]any{0, 1, command, parameters})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return err
	}
	var failure *struct{ Message string }
	if err := f.read(&[]any{nil, nil, &failure, result}); err != nil {
		return err
	}
	if failure != nil {
		return fmt.Errorf("%s: %s", command, failure.Message)
	}
	return nil
}

func (f *firefox) eval(expression string) (json.RawMessage, error) {
	var result struct{ Value string }
	err := f.call("WebDriver:ExecuteScript", object{"script": "return " + asJSON(expression), "args": []any{}}, &result)
	return json.RawMessage(result.Value), err
}

// load starts to listen for exceptions once the page is there. One that was thrown sooner keeps it from being ready.
func (f *firefox) load(command string, parameters object) error {
	f.thrown = f.takeFaults()
	if err := f.call(command, parameters, nil); err != nil {
		return err
	}
	_, err := f.eval("(window.thrown = [], addEventListener('error', event => window.thrown.push(event.message)))")
	return err
}

func (f *firefox) takeFaults() (faults []string) {
	text, err := f.eval("window.thrown?.splice(0)")
	if err == nil {
		err = json.Unmarshal(text, &faults)
	}
	if err != nil {
		faults = append(faults, err.Error())
	}
	faults, f.thrown = append(f.thrown, faults...), nil
	return faults
}

func (f *firefox) navigate(url string) error { return f.load("WebDriver:Navigate", object{"url": url}) }

func (f *firefox) reload() error { return f.load("WebDriver:Refresh", object{}) }

func (f *firefox) resize(width, height int) error {
	return f.call("WebDriver:SetWindowRect", object{"width": width, "height": height}, nil)
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("WebDriver:PerformActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func moveTo(x, y float64) object { return object{"type": "pointerMove", "x": int(x), "y": int(y)} }

var buttonDown, buttonUp = object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}

func (f *firefox) hover(x, y float64) error { return f.perform("pointer", moveTo(x, y)) }

func (f *firefox) click(x, y float64, times int) error {
	actions := []object{moveTo(x, y)}
	for range times {
		actions = append(actions, buttonDown, buttonUp)
	}
	return f.perform("pointer", actions...)
}

func (f *firefox) drag(from, to, y float64) error {
	return f.perform("pointer", moveTo(from, y), buttonDown, moveTo(to, y), buttonUp)
}

func (f *firefox) press(keys string) error {
	asWebDrivers := strings.NewReplacer(kb.Tab, "\ue004", kb.Enter, "\ue006", kb.Escape, "\ue00c", kb.ArrowLeft, "\ue012", kb.ArrowRight, "\ue014")
	var actions []object
	for _, key := range asWebDrivers.Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}
