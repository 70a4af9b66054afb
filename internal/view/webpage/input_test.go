package webpage_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
	"github.com/gpumem/gpumem/internal/view/words"
)

// pressEverything presses each control once, as they come and go.
const pressEverything = `(() => {
	for (let i = 0, control; i < 80 && (control = document.querySelectorAll('button, [type=checkbox]')[i]); i++) control.checkVisibility() && control.click();
})()`

func TestNamesStayText(t *testing.T) {
	const name = `<!--<script>"'><img src=x onerror=console.log(1)>&amp;{{script}}${1}`
	const closing = "</script>" + name
	run := eventtest.Start()
	run.Log(event.Device, 0, closing+"\x00uuid", 0, 0, eventtest.TotalBytes, 90, eventtest.Threads)
	run.Log(event.PythonFrame, 0, "/"+closing+"/a.py\x00"+closing, 1, 1)
	run.Log(event.CallStack, 1, "", 0, 1)
	run.Mark(event.MarkBegin, 1, closing)
	run.Alloc(1, event.Linear, gib, 10*gib)
	run.Mark(event.MarkEnd, 1, "")
	run.OutOfMemory(1, closing, event.CauseNone, 70*gib, gib)
	tab := open(t, replaytest.Record(t, closing, run), closing)
	tab.Click("#stacking button", "Call sites")
	tab.Click("#flame button[aria-label*=onerror]", "")
	tab.Click("#buffers td button", name)
	tab.Hover("#map", 0.5, 0.05)
	for _, selector := range []string{"#command", "#findings h2", "#findings p", "#device", "#clear", "#flame", "#buffers td button", ".stack small", "#marks", "#tip"} {
		tab.Shows(selector, closing)
	}
	tab.Shows("#landmarks", "</script><!--<script>")
	tab.Type(kb.Escape)
	tab.Shows("#legend", closing)
	tab.Click("#search", "")
	tab.Type("<img")
	tab.Shows("#buffers-summary, #clear", "1 of 1 live", "<img")
	browsertest.Eval[any](tab, pressEverything)
	if made := browsertest.Eval[int](tab, "document.querySelectorAll('img, script').length"); made != 2 {
		t.Errorf("the page has %d images and scripts, where it should have its own two", made)
	}
}

// This also shows that the other tests would notice.
func TestThePolicyStopsWhatIsAdded(t *testing.T) {
	tab := openDemo(t)
	browsertest.Eval[any](tab, `document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'})), fetch('absent.txt').catch(() => {})`)
	faults := strings.Join(tab.TakeFaults(), "\n")
	if browsertest.Eval[bool](tab, "'ran' in window") || !strings.Contains(faults, "script-src") || !strings.Contains(faults, "absent.txt") {
		t.Errorf("the browser said only: %s", faults)
	}
	tab.Load([]byte(`<body data-ready><img src="absent.png"><script>throw new Error("thrown")</script>`))
	faults = strings.Join(tab.TakeFaults(), "\n")
	if !strings.Contains(faults, "a request for file:") || !strings.Contains(faults, "thrown") {
		t.Errorf("the browser said only: %s", faults)
	}
}

func TestLinesAndFindingsThatThePageHasNoWordsFor(t *testing.T) {
	_, r, processes := replaytest.Replay(t, testrig.Path(t, "internal/cli/demo.capture"), replay.AtPeak, webpage.Limits)
	first := processes[0].Timelines[0]
	for _, name := range []string{"novel", "constructor", "earlier"} {
		first.Series = append(first.Series, timeline.Series{Name: name, Bytes: slices.Repeat([]int64{20 * gib}, len(first.Samples))})
		first.Lines = append(first.Lines, report.Line{Name: name, Kind: event.Pinned, Count: 2})
	}
	r.Findings = []words.Finding{{Finding: findings.Finding{Kind: "surprise", PID: first.PID, Seq: first.Samples[2].Seq}, Text: words.Text{Headline: "something happened"}}}
	tab := browsertest.Start(t)
	tab.Load(webpage.Write(r, processes))
	tab.Shows("#findings, #ledger", "Surprise Something happened", "novel 20.00 GiB")
	if !painted(tab, "timeline", "spare0") || !painted(tab, "timeline", "spare1") || !painted(tab, "timeline", "earlier") {
		t.Error("the lines have no colours of their own")
	}
	tab.Shows("#legend > :first-child, #legend > :last-child", "earlier constructor")
	tab.Hover("#flame [data-key='/novel']", 0.5, 0.5)
	tab.Shows("#tip", "2 buffers in host memory")
	tab.Click("#findings button", "Show")
	tab.Shows("#moment", size.Format(first.Samples[2].Total()))
}

func TestRunsWithLittleToShow(t *testing.T) {
	tab := open(t, replaytest.Record(t, "true"), replay.AtPeak)
	tab.Shows("main", "Warning The agent never loaded", "!No findings", "!Timeline")

	idle := &eventtest.Run{}
	idle.Log(event.Process, 0, "app\x00", eventtest.PID, 1)
	tab.Load(pageOf(t, replaytest.Record(t, "app", idle), replay.AtPeak))
	tab.Shows("main", "No GPU work", "!Timeline")

	unread := &eventtest.Run{}
	unread.Log(event.Context, 0, "", eventtest.Context, 0)
	unread.Alloc(0, event.Linear, gib, 8*mib)
	tab.Load(pageOf(t, replaytest.Record(t, "app", unread), replay.AtPeak))
	tab.Shows("#ledger", "8 MiB", "context unknown", "the driver gave none unknown")
	tab.Click("#buffers td button", "an unrecorded place")
	tab.Shows("#buffers", "No stack was recorded")

	for seed := range uint64(3) {
		run := eventtest.Start()
		run.Nonsense(rand.New(rand.NewPCG(seed, 0)), 400)
		tab.Load(pageOf(t, replaytest.Record(t, "app", run), replay.AtPeak))
		browsertest.Eval[any](tab, pressEverything)
		tab.Shows("body", "Timeline", "!NaN", "!undefined", "!Infinity")
	}
}

func TestEveryMomentOfASampledRunAddsUp(t *testing.T) {
	run, random := eventtest.Start(), rand.New(rand.NewPCG(1, 0))
	stack, held := run.Line(1, ""), map[uint64]bool{}
	for range 2000 {
		if address := (1 + random.Uint64N(100)) << 30; held[address] {
			run.Free(address)
			delete(held, address)
		} else {
			run.Alloc(stack, event.Linear, address, 1+random.Uint64N(8*mib))
			held[address] = true
		}
	}
	_, r, processes := replaytest.Replay(t, replaytest.Record(t, "app", run), replay.AtPeak, history.Limits{Spans: 32, Buffers: 500})
	var want []string
	for _, s := range processes[0].Timelines[0].Samples {
		if s.Listed {
			want = append(want, size.Format(s.Total())+", "+size.Format(s.Buffers))
		}
	}
	tab := browsertest.Start(t)
	tab.Load(webpage.Write(r, processes))
	tab.Shows("#caveats", "the highest, lowest and longest of each stretch")
	tab.ClickAt("#timeline", 0.5, 0.5)
	tab.Type(kb.Home)
	var got []string
	for range want {
		got = append(got, tab.Text("#ledger .total td:not(.soft)")+", "+strings.TrimSuffix(strings.Split(tab.Text("#buffers-summary"), "holding ")[1], ". Click a row for its stack."))
		tab.Type(kb.ArrowRight)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 5 {
		t.Errorf("of %d moments:\n%s", len(want), diff)
	}
}

func TestAThinnedCapture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "thinned.gpumem")
	recorder, err := recorder.Create(path, recorder.Options{Info: capture.Info{}, MaxBytes: 1 << 20, Model: replay.Model(ledger.Watch{})})
	testrig.Must(t, err)
	run, random := eventtest.Start(), rand.New(rand.NewPCG(1, 0))
	stream, stack := eventtest.StreamOf(t, path, os.Getpid()), run.Line(2, "")
	run.Alloc(run.Line(1, ""), event.Linear, 1<<40, 9*gib)
	run.Free(1 << 40)
	for range 20 {
		for range 5000 {
			address := random.Uint64N(1<<40) << 9
			run.Alloc(stack, event.Linear, address, random.Uint64N(gib))
			run.Free(address)
		}
		stream.Flush(t, run)
		testrig.Must(t, recorder.Drain())
	}
	recorder.Finish(capture.End{Status: new(0)})
	tab := open(t, path, replay.AtPeak)
	tab.Shows("#caveats, #buffers", "The capture was thinned", "9.00 GiB 1 train (train.py:1)")
	tab.Click("#spacing button", "Time")
	tab.Hover("#timeline", 0.3, 0.5)
	tab.Shows("#tip", "no longer holds this part")
}

func TestSizesAreWrittenAsInTheTextReport(t *testing.T) {
	var sizes, want []string
	for shift := range 44 {
		for _, n := range []int64{0, 1, 1000, 1023, 1024, 1152, 1280, 1536, 2047, 10189, 10239, 1048063, 1048064, -1536, -1048575} {
			n <<= shift / 2
			if shift%2 == 1 {
				n--
			}
			sizes, want = append(sizes, fmt.Sprint(n)), append(want, size.Format(n))
		}
	}
	script := strings.ReplaceAll(string(testrig.Read(t, testrig.Path(t, "internal/view/webpage/assets/format.js"))), "\nexport ", "\n")
	got := browsertest.Eval[[]string](browsertest.Start(t), fmt.Sprintf("(() => {%s; return [%s].map(formatBytes)})()", script, strings.Join(sizes, ",")))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
