//go:build unix

package recorder

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
)

var model = replay.Model(ledger.Watch{})

type recording struct {
	*Recorder
	path   string
	stream eventtest.Stream
}

func startRecording(t *testing.T, pid int, maxBytes int64) *recording {
	path := filepath.Join(t.TempDir(), "app.gpumem")
	r, err := Create(path, Options{Info: capture.Info{Command: []string{"app"}, Started: time.Unix(1e9, 0).UTC()}, MaxBytes: maxBytes, Model: model})
	testrig.Must(t, err)
	return &recording{r, path, eventtest.Stream{Spool: r.spool, PID: pid}}
}

func (r *recording) add(t *testing.T, run *eventtest.Run) {
	r.stream.Flush(t, run)
	testrig.Must(t, r.Drain())
}

func (r *recording) open(t *testing.T) *replay.Run {
	c, err := replay.Open(r.path, ledger.Watch{})
	testrig.Must(t, err)
	return c
}

// replayed counts a scripted run's events, by the time of the last.
func replayed(c *replay.Run) int64 { return c.Processes[0].Time / int64(time.Microsecond) }

var unstored = cmpopts.IgnoreFields(ledger.Site{}, "NextRise")

// figures is what must survive thinning.
func figures(p *ledger.Process) []any {
	a := p.Accounts[0]
	return []any{p.Now(a), p.At(a, p.Now(a)), p.PeakOf(a), p.At(a, p.PeakOf(a)), p.TensorPeakOf(a), a.Sites, a.Marks, p.Failures}
}

func TestThinningKeepsTheLimitAndTheFigures(t *testing.T) {
	// Small batches are thinned by halves, and one large batch overshoots the limit by itself.
	for _, batch := range []uint64{2500, 30000} {
		const maxBytes = 160 << 10
		r, run, whole := startRecording(t, os.Getpid(), maxBytes), eventtest.Start(), ledger.NewProcess()
		for random := rand.New(rand.NewPCG(batch, 0)); run.Events < 30000; {
			run.Churn(random, batch)
			whole.Replay(run.Records)
			r.add(t, run)
			if r.file.length > maxBytes {
				t.Fatalf("after %d events the file has %d bytes", run.Events, r.file.length)
			}
		}
		r.Finish(capture.End{Status: new(0)})
		whole.CloseRanges()
		c := r.open(t)
		if length := len(testrig.Read(t, r.path)); !c.Thinned || c.Damage != nil || length > maxBytes {
			t.Errorf("thinned %v, damage %v, %d bytes", c.Thinned, c.Damage, length)
		}
		if diff := cmp.Diff(figures(whole), figures(c.Processes[0].Process), unstored); diff != "" {
			t.Error(diff)
		}
	}
}

func TestDamageGivesAPrefixAndAWarning(t *testing.T) {
	r, run, random := startRecording(t, os.Getpid(), DefaultMaxBytes), eventtest.Start(), rand.New(rand.NewPCG(1, 1))
	var prefixes []int64 // the events in each
	var ends []int64
	for range 3 {
		run.Churn(random, 10)
		r.add(t, run)
		prefixes, ends = append(prefixes, int64(run.Events)), append(ends, r.file.length)
	}
	r.Finish(capture.End{Status: new(0)})
	data := testrig.Read(t, r.path)
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 0x10
		var want, got int64
		if whole, _ := slices.BinarySearch(ends, int64(at)+1); whole > 0 {
			want = prefixes[whole-1]
		}
		for _, damaged := range [][]byte{data[:at], flipped} {
			c, err := replay.Read(bytes.NewReader(damaged), ledger.Watch{})
			if (err != nil) != (at < capture.HeaderBytes) {
				t.Fatalf("at byte %d: %v", at, err)
			} else if err != nil {
				continue
			}
			got = 0
			if len(c.Streams) > 0 {
				got = replayed(c)
			}
			if c.Damage == nil || got != want {
				t.Fatalf("at byte %d: %d events, want %d; warning %v", at, got, want, c.Damage)
			}
		}
	}
}

func TestARunningCaptureIncludesItsSpool(t *testing.T) {
	r, run := startRecording(t, os.Getpid(), DefaultMaxBytes), eventtest.Start()
	defer r.Discard()
	r.add(t, run)
	run.Alloc(0, event.Linear, 1<<30, 100)
	r.stream.Flush(t, run)
	c := r.open(t)
	if b := c.Processes[0].Buffers[1<<30]; !c.Live || b == nil || c.Processes[0].Time <= b.Time {
		t.Errorf("live %v, and buffer %+v at %d", c.Live, b, c.Processes[0].Time)
	}
	if _, err := Create(r.path, Options{MaxBytes: DefaultMaxBytes, Model: model}); !errors.Is(err, ErrBusy) {
		t.Errorf("a second recorder got %v", err)
	}
}

func TestAKilledRecordersFileIsCompleted(t *testing.T) {
	r, run := startRecording(t, eventtest.PID, DefaultMaxBytes), eventtest.Start()
	r.stream.Flush(t, run)
	testrig.Must(t, errors.Join(r.file.append([]byte("half a chunk")), r.file.Close()))
	testrig.Must(t, r.signature.Close())
	before := testrig.Read(t, r.path)
	if c := r.open(t); c.Damage == nil || replayed(c) != int64(run.Events) || !bytes.Equal(before, testrig.Read(t, r.path)) {
		t.Errorf("reading alone gave %+v", c)
	}
	testrig.Must(t, Repair(r.path, model))
	c := r.open(t)
	if _, err := os.Stat(string(r.spool)); err == nil || c.End == nil || c.End.Status != nil || replayed(c) != int64(run.Events) {
		t.Errorf("got %+v, and for the spool %v", c, err)
	}
}

func TestOnlyACaptureIsOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "train.py")
	testrig.Write(t, path, []byte("import torch"))
	if _, err := Create(path, Options{MaxBytes: DefaultMaxBytes, Model: model}); err == nil || string(testrig.Read(t, path)) != "import torch" {
		t.Errorf("Create gave %v", err)
	}
}

func TestOneBadStreamHoldsNoOtherBack(t *testing.T) {
	r := startRecording(t, eventtest.PID, DefaultMaxBytes)
	r.stream.Flush(t, eventtest.Start())
	testrig.Must(t, os.Remove(filepath.Join(string(r.spool), r.stream.Name()+".0")))
	run := eventtest.Start()
	eventtest.StreamOf(t, r.path, eventtest.PID+1).Flush(t, run)
	r.Finish(capture.End{Status: new(0)})
	c := r.open(t)
	if bad, good := c.Streams[0], c.Streams[1]; bad.ReadError == "" || good.ReadError != "" || c.Processes[1].Accounts[0].State.Total() != eventtest.FreshBytes {
		t.Errorf("got %+v and %+v", bad, good)
	}
}

// faulty panics at the first allocation, as a bug in the ledger would.
type faulty struct{}

func (faulty) Freed(*ledger.Process, *ledger.Buffer) {}

func (faulty) Applied(_ *ledger.Process, e event.Event) {
	if e.Type == event.Alloc {
		panic("a bug")
	}
}

func TestAPanicInTheReplayCostsNoEvent(t *testing.T) {
	r, run := startRecording(t, eventtest.PID, DefaultMaxBytes), eventtest.Start()
	r.recorded = capture.New(replay.Model(ledger.Watch{Observer: faulty{}}))
	run.Alloc(0, event.Linear, 1<<30, 100)
	r.stream.PID = os.Getpid()
	r.add(t, run)
	run.Alloc(0, event.Linear, 2<<30, 100)
	r.add(t, run)
	if got := r.Finish(capture.End{Status: new(0)}).Streams[0].ReplayError; got != "a bug" {
		t.Errorf("the recorder's replay says %q", got)
	}
	if s := r.open(t).Processes[0]; len(s.Buffers) != 2 || s.Stream.ReplayError != "" {
		t.Errorf("the file has %+v", s)
	}
}
