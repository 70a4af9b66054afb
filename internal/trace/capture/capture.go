// Package capture defines the file that holds a traced run, and reads it. It never writes one: see package recorder.
// docs/capture-format.md describes the format.
package capture

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/trace/secret"
	"github.com/gpumem/gpumem/internal/trace/spool"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// Capture is a traced run, replayed.
type Capture struct {
	Info    Info
	Streams []*Stream
	// Symbols is nil until the run has been completed.
	Symbols symbols.Table
	// End is nil while the run is being recorded, and in a truncated file.
	End *End
	// Thinned is true if early events were replaced by the state that they led to.
	Thinned bool
	// Live is true if something may still be writing it. Elsewhere is set if that can't be told from here.
	Live      bool
	Elsewhere *Elsewhere
	// Damage is set if reading stopped early.
	Damage *Damage
	// Import is set if it was made from one of PyTorch's snapshots. It then has no End.
	Import *Import

	model Model
}

// Import describes a snapshot's history.
type Import struct {
	Entries int
	// Gaps is true if it doesn't lead to the snapshot's last state.
	Gaps bool
}

// New returns a capture with no chunks.
func New(model Model) *Capture { return &Capture{model: model} }

// Model returns a process with no events.
type Model func() Process

// Process is what a stream's events are replayed into. Its JSON is what a checkpoint stores in their place.
type Process interface {
	// Replay applies whole records, and returns how many bytes were left over.
	Replay(records []byte) (torn int)
	Update(State)
	// AddAddresses adds those that need symbols.
	AddAddresses(symbols.Wanted)
	json.MarshalerTo
	json.UnmarshalerFrom
}

// Elsewhere is a run whose recorder is on another machine. Host is empty if it left no name.
type Elsewhere struct{ Host, Spool string }

// Damage says why a capture is only the first part of its run.
type Damage struct {
	Kind DamageKind
	// Offset and Err are set for Unreadable, and Spool for Private and Abandoned.
	Offset int64
	Err    error
	Spool  string
}

// DamageKind is the reason for a Damage.
type DamageKind int

// The kinds of damage.
const (
	Truncated DamageKind = iota
	Unreadable
	Private   // the rest is in another user's spool
	Abandoned // its recorder was killed, and it hasn't been repaired
)

// Info is what is known at the start.
type Info struct {
	Command []string
	Started time.Time
	// Tool is gpumem's version.
	Tool string
	// Attached is true if the process was already running. Its End then has a PID, but no Status.
	Attached bool `json:",omitzero"`
	// BootNanos is the Unix time at which events' clock read 0, so that several hosts' can be compared. It is 0 if unknown.
	BootNanos int64 `json:",omitzero"`
	// Job is set if a launcher started several gpumems, each with a capture of its own.
	Job *Job `json:",omitzero"`
}

// Job says which part of a job a capture is. A part is one rank, or else all those that torchrun starts on one node.
type Job struct {
	// ID is the same in all parts. Where the launcher gives none, another run of the job has the same.
	ID string
	// Part counts from 0, and is -1 if it isn't known.
	Part, Parts int
	// StartedNanos is a Unix time.
	StartedNanos int64
	// OwnName is true if the user gave each part a name of its own.
	OwnName bool `json:",omitzero"`
}

// Stream is one process's events.
type Stream struct {
	State
	// Offset is how many bytes of events have been replayed.
	Offset  int64
	Process Process
	// ReplayError is why Process has only the first of the events, if it has.
	ReplayError string `json:",omitempty"`
}

// State is what is known of a stream beside its events.
type State struct {
	Name string
	Head spool.Head
	// Ended is true once its process is known to be gone.
	Ended bool
	// ReadError is why the recorder has only the first of its events, if it has.
	ReadError string `json:",omitempty"`
}

// End is what is known at the end.
type End struct {
	// PID is the command's. It is 0, and Status nil, if gpumem didn't live to see the command end.
	PID int
	// Status is the exit status, or 128 plus the number of Signal.
	Status *int
	Signal string
	Agent  spool.Status
	// EndedNanos is a Unix time. It is kept only for a part of a job.
	EndedNanos int64 `json:",omitzero"`
	// WriteError is why part of the run is missing from the file.
	WriteError string `json:",omitempty"`
	// Survivors outlived the command. Unseen used a GPU without the agent.
	Survivors, Unseen []spool.Process `json:",omitempty"`
}

// Apply replays one chunk. Recording and reading both go through it, so they can't disagree.
func (c *Capture) Apply(k Chunk) error {
	switch k.Kind {
	case ChunkInfo:
		var info Info
		if err := k.parse(&info); err != nil {
			return err
		}
		if _, err := info.Started.MarshalJSON(); err != nil {
			return errDamaged // Go reads some times that it won't write
		}
		info.Command = secret.Mask(info.Command)
		c.Info = info
	case ChunkStream:
		if int(k.Stream) == len(c.Streams) {
			c.Streams = append(c.Streams, &Stream{Process: c.model()})
		} else if int(k.Stream) > len(c.Streams) {
			return errDamaged
		}
		s := c.Streams[k.Stream]
		s.State = State{}
		err := k.parse(&s.State)
		s.Process.Update(s.State)
		return err
	case ChunkEvents:
		if int(k.Stream) >= len(c.Streams) {
			return errDamaged
		}
		return c.Streams[k.Stream].replay(k.Payload)
	case ChunkCheckpoint:
		var streams []*Stream
		restore := json.UnmarshalFromFunc(func(in *jsontext.Decoder, p *Process) error {
			*p = c.model()
			return (*p).UnmarshalJSONFrom(in)
		})
		if err := k.parse(&streams, json.WithUnmarshalers(restore)); err != nil {
			return err
		}
		if slices.ContainsFunc(streams, func(s *Stream) bool { return s == nil || s.Process == nil }) {
			return errDamaged
		}
		c.Streams, c.Thinned = streams, true
	case ChunkSymbols:
		return k.parse(&c.Symbols)
	case ChunkEnd:
		var end End
		if err := k.parse(&end); err != nil {
			return err
		}
		c.End = &end
	}
	return nil
}

// replay turns a panic into the stream's ReplayError, so that a fault of gpumem's own costs neither the events nor the other streams.
func (s *Stream) replay(records []byte) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.ReplayError = fmt.Sprint(fault)
		}
		if err == nil {
			s.Offset += int64(len(records))
		}
	}()
	if s.ReplayError == "" && s.Process.Replay(records) > 0 {
		return errDamaged
	}
	return nil
}

// ReadSymbols looks the streams' addresses up in this machine's files, or in a container's if given its root.
func (c *Capture) ReadSymbols(root string) symbols.Table {
	wanted := symbols.Wanted{}
	for _, s := range c.Streams {
		s.Process.AddAddresses(wanted)
	}
	return symbols.Read(wanted, root)
}
