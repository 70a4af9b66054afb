// Package snapshot turns PyTorch's memory snapshot into the events that tracing the job would have given.
//
// A snapshot has the allocator's last state, and perhaps the latest part of its history. The history is undone to
// find the state before it, and the events then go forward from there.
package snapshot

import (
	"io"
	"time"

	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/pickle"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// BlockBytes returns what PyTorch counts for a request, given the room at its address, which is 0 in an expandable segment.
// A history has only the sizes that were asked for.
type BlockBytes func(requested, room int64) int64

// Snapshot is one that has been read.
type Snapshot struct {
	events  [][]byte
	symbols symbols.Table
	info    capture.Info
	about   capture.Import
}

// Read reads a pickle. rules gives the allocator's, for a value of PYTORCH_CUDA_ALLOC_CONF.
func Read(in io.Reader, name string, rules func(settings string) BlockBytes) (*Snapshot, error) {
	data, err := pickle.Read(in)
	if err != nil {
		return nil, err
	}
	p := &parser{Data: data, left: data.Containers(), pools: map[[2]int64]int32{}}
	states, history, settings := p.states(), p.history(), p.settings()
	if p.err != nil {
		return nil, p.err
	}
	s := &Snapshot{info: capture.Info{Command: []string{name}}, about: capture.Import{Entries: len(history)}}
	s.about.Gaps = !rewind(states[:], history)
	l := &log{}
	if len(history) > 0 && history[0].micros > 0 {
		s.info.Started = time.UnixMicro(history[0].micros)
	}
	w := &writer{stacks: newStacks(l, data), blockBytes: rules("")}
	if settings != nil {
		w.blockBytes = rules(*settings)
		l.add(event.Settings, 0, (*settings)[:min(len(*settings), maxNameBytes)])
	}
	w.writeEarlier(states[:])
	w.writeHistory(history)
	s.events, s.symbols = l.pieces, symbols.Of(library, w.names)
	return s, nil
}

func (w *writer) writeEarlier(states []state) {
	some := false
	for number, s := range states {
		if len(s.segments) == 0 {
			continue
		}
		if !some {
			w.add(event.Earlier, 0, "", 0)
		}
		some = true
		w.begin(uint8(number), s)
	}
	if some {
		w.add(event.Earlier, 0, "", 1)
	}
}

func (w *writer) writeHistory(history []entry) {
	const nearby = 64
	for i := range history {
		e := &history[i]
		var next *entry
		for j := i + 1; next == nil && j < min(i+nearby, len(history)); j++ {
			if history[j].device == e.device {
				next = &history[j]
			}
		}
		w.nanos = (e.micros - history[0].micros) * int64(time.Microsecond)
		w.apply(e, next)
	}
}

// Replay gives the events to a model, as a capture of one process.
func (s *Snapshot) Replay(model capture.Model) *capture.Capture {
	c := capture.New(model)
	// These can't fail, because the chunks are well formed.
	_ = c.Apply(capture.JSONChunk(capture.ChunkStream, 0, capture.State{Ended: true}))
	for _, piece := range s.events {
		_ = c.Apply(capture.Chunk{Kind: capture.ChunkEvents, Payload: piece})
	}
	c.Info, c.Symbols, c.Import = s.info, s.symbols, &s.about
	return c
}
