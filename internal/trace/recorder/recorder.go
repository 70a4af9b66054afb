// Package recorder writes captures: it moves events from the spool to the file, thins it, and completes one that was abandoned.
package recorder

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Limits on a capture's size.
const (
	DefaultMaxBytes = 256 * size.MiB
	LeastMaxBytes   = size.MiB
	// leastBacklog is what a stream may have waiting, however small the capture is to be.
	leastBacklog = 64 * size.MiB
)

// Recorder moves events from a spool into a capture. It replays them as it goes, because thinning needs the state.
type Recorder struct {
	recorded *capture.Capture
	file     *file
	spool    spool.Spool
	// source and root are empty unless UseSpool has set them.
	source spool.Spool
	root   string
	// signature shows that the recorder lives. activity is Running, except in a repair.
	signature *os.File
	activity  spool.Activity
	maxBytes  int64
	previous  previous
	// checkpoint is the state at checkpointAt in the file, ready to stand for all before it.
	checkpoint   []byte
	checkpointAt int64
	// eventsAt is where the file's own checkpoint ends.
	eventsAt   int64
	writeError error
}

// Environment returns what tells the agent to record here.
func (r *Recorder) Environment() []string { return r.spool.Environment(max(r.maxBytes, leastBacklog)) }

// Marker is an entry of that environment which no other run has.
func (r *Recorder) Marker() string { return r.spool.Marker() }

// Spool returns the one that the command writes to.
func (r *Recorder) Spool() spool.Spool { return cmp.Or(r.source, r.spool) }

// UseSpool is for a process that can't write beside the capture. root leads to that process's own files.
func (r *Recorder) UseSpool(source spool.Spool, root string) { r.source, r.root = source, root }

// record replays a chunk and stores it. Once the file has failed, the replay goes on alone.
func (r *Recorder) record(k capture.Chunk) error {
	if err := r.recorded.Apply(k); err != nil {
		return err
	}
	if r.writeError == nil {
		r.writeError = r.file.append(k.Encode())
	}
	if r.writeError == nil && (k.Kind == capture.ChunkEvents || k.Kind == capture.ChunkStream) {
		r.writeError = r.thin()
	}
	return nil
}

// checkpointed returns the start of a file in which the present state stands for all the events so far.
func (r *Recorder) checkpointed() []byte {
	return slices.Concat(capture.Header(), capture.JSONChunk(capture.ChunkInfo, 0, r.recorded.Info).Encode(), capture.JSONChunk(capture.ChunkCheckpoint, 0, r.recorded.Streams).Encode())
}

// thin keeps the file within its limit. It notes the state when the room for events
// is half used, and when that is full it lets the state stand for the older half.
func (r *Recorder) thin() error {
	// An eighth is left for symbols and for the chunk that crosses the line.
	// A state too large for the limit still gets some room, or every chunk would rewrite it.
	room := max(r.maxBytes/8*7-r.eventsAt, r.eventsAt/2)
	used := r.file.length - r.eventsAt
	if r.checkpoint == nil && used >= room/2 {
		r.checkpoint, r.checkpointAt = r.checkpointed(), r.file.length
	}
	if used < room {
		return nil
	}
	start := r.checkpoint
	r.checkpoint, r.eventsAt = nil, int64(len(start))
	return r.file.rewrite(start, r.checkpointAt)
}

// makeRoom gives up the remaining events, if the file would otherwise end over its limit.
func (r *Recorder) makeRoom(last ...capture.Chunk) {
	length := r.file.length
	for _, k := range last {
		length += int64(len(k.Encode()))
	}
	if r.writeError != nil || length <= r.maxBytes {
		return
	}
	if state := r.checkpointed(); int64(len(state)) < r.file.length {
		_ = r.file.rewrite(state, r.file.length) // the file is then only too long
	}
}

// Drain takes in what agents have written, and deletes it from the spool.
func (r *Recorder) Drain() error {
	ended := map[*capture.Stream]bool{}
	for _, s := range r.recorded.Streams {
		ended[s] = s.Ended
	}
	err := r.recorded.Drain(r.Spool(), r.activity, func(k capture.Chunk) error {
		err := r.record(k)
		if err == nil && k.Kind == capture.ChunkEvents {
			r.Spool().Drop(r.recorded.Streams[k.Stream].Name, r.recorded.Streams[k.Stream].Offset)
		}
		return err
	})
	for _, s := range r.recorded.Streams {
		if s.Ended && !ended[s] && s.Offset == s.Head.Committed {
			r.Spool().DropStream(s.Name, s.Offset)
		}
	}
	return err
}

// awaitSurvivors gives helpers that end with their parent, as Python's do, time to. It returns the processes that are left.
func (r *Recorder) awaitSurvivors() []spool.Process {
	const patience, interval = time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		if left := r.spool.Processes(); len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}

// Finish completes the file and removes the spool. It always returns the capture, and whatever
// went wrong is in its End. Of end.Unseen, it keeps the processes that have no stream.
func (r *Recorder) Finish(end capture.End) *capture.Capture {
	defer func() { _ = r.signature.Close() }()
	r.Started()
	if r.recorded.Info.Attached {
		r.activity = spool.Ended
	}
	if r.activity != spool.Ended {
		end.Survivors = r.awaitSurvivors()
	}
	readError := r.Drain()
	end.Agent, _ = r.Spool().Status() // an error is among Drain's
	end.Unseen = slices.DeleteFunc(end.Unseen, func(p spool.Process) bool {
		return slices.ContainsFunc(r.recorded.Streams, func(s *capture.Stream) bool { return spool.PID(s.Name) == p.PID })
	})
	// With the spool gone there may be room again, for the state if not for the events.
	if r.writeError != nil && r.spool.Remove() == nil && r.file.rewrite(r.checkpointed(), r.file.length) == nil {
		r.writeError = nil
	}
	if !exists(r.file.path) && r.writeError == nil { // the command deleted it
		r.writeError = r.file.rewrite(nil, 0)
	}
	if readError != nil {
		end.WriteError = readError.Error()
	}
	symbols, ending := capture.JSONChunk(capture.ChunkSymbols, 0, r.recorded.ReadSymbols(r.root)), capture.JSONChunk(capture.ChunkEnd, 0, end)
	r.makeRoom(symbols, ending)
	_, _ = r.record(symbols), r.record(ending) // the recorder's own chunks always apply
	_ = r.spool.Remove()                       // a survivor may hold some of it open, and a later run clears that away
	if err := errors.Join(r.writeError, r.file.Close()); err != nil {
		r.recorded.End.WriteError = err.Error()
	}
	return r.recorded
}
