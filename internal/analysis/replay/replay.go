// Package replay joins the capture reader to the ledger. It gives a run's processes, their moments, and what was live at each.
package replay

import (
	"bytes"
	"cmp"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/checkpoint"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// state is a ledger, as a capture.Process.
type state struct {
	*ledger.Process
	watch ledger.Watch
}

// Model has a capture replayed into ledgers.
func Model(watch ledger.Watch) capture.Model {
	return func() capture.Process {
		s := &state{ledger.NewProcess(), watch}
		s.Watch(watch)
		return s
	}
}

func (s *state) Update(stream capture.State) {
	s.PID = cmp.Or(s.PID, spool.PID(stream.Name)) // it may never get to write an event
	h := stream.Head
	s.Counters = ledger.Counters{Launches: h.Launches, ToDeviceBytes: h.ToDeviceBytes, ToHostBytes: h.ToHostBytes, OtherCopyBytes: h.OtherCopyBytes}
}

func (s *state) MarshalJSONTo(out *jsontext.Encoder) error { return checkpoint.Write(out, s.Process) }

func (s *state) UnmarshalJSONFrom(in *jsontext.Decoder) (err error) {
	s.Process, err = checkpoint.Read(in)
	if err == nil {
		s.Watch(s.watch)
	}
	return err
}

// Run is a capture, replayed.
type Run struct {
	*capture.Capture
	Processes []*Process
	// Others were set aside by KeepRank.
	Others []*Process
	// Parts are set if it was joined from several captures, of which Capture is the first. Missing counts those that it lacks.
	Parts   []*Run
	Missing int
	// Reopen is nil unless the capture can be read again.
	Reopen  Opener
	demands []Demand
}

// Read replays a finished capture.
func Read(r io.Reader, watch ledger.Watch) (*Run, error) {
	c, err := capture.Read(r, Model(watch))
	if err != nil {
		return nil, err
	}
	return Finish(c), nil
}

// Open replays a capture file, together with whatever its program has written since.
func Open(path string, watch ledger.Watch) (*Run, error) {
	c, err := capture.Open(path, Model(watch))
	if err != nil {
		return nil, err
	}
	run := Finish(c)
	run.Reopen = File(path)
	return run, nil
}

// File returns an Opener, or nil for what can be read only once, such as a pipe.
func File(path string) Opener {
	if !capture.IsCapture(path) {
		return nil
	}
	return func(watch ledger.Watch) (*Run, error) { return Open(path, watch) }
}

// Bytes returns an Opener.
func Bytes(content []byte) Opener {
	return func(watch ledger.Watch) (*Run, error) {
		run, err := Read(bytes.NewReader(content), watch)
		if err == nil {
			run.Reopen = Bytes(content)
		}
		return run, err
	}
}

// Finish ends the replay of a capture that has a Model of this package's. No chunk may follow.
func Finish(c *capture.Capture) *Run {
	if c.Symbols == nil {
		c.Symbols = c.ReadSymbols("")
	}
	run := runOf(c)
	for _, p := range run.Processes {
		if p.Stream.ReplayError == "" {
			p.CloseRanges()
		}
		if c.Live && c.Elsewhere == nil && !p.Stream.Ended && p.Stream.Head.Stopped == 0 {
			p.Time = max(p.Time, spool.Now()) // so that buffers age while a program is idle
		}
	}
	return run
}

func runOf(c *capture.Capture) *Run {
	run := &Run{Capture: c}
	for _, s := range c.Streams {
		p := s.Process.(*state).Process
		run.Processes = append(run.Processes, &Process{p, callsite.NewResolver(&p.Table, c.Symbols), s, c.End, map[int]*roles.Classifier{}})
	}
	return run
}
