// Package spool reads the directory in which running agents write, one stream for each process.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
)

const (
	headSuffix = ".head"
	statusFile = "status"
	variable   = "GPUMEM_SPOOL="
	// spentSuffix marks a segment that has been recorded. Its agent may rename it, and write over it.
	spentSuffix = ".spent"
)

// Spool is such a directory.
type Spool string

// Status is what agents have said of themselves.
type Status struct {
	// InCommand and InChild say where the agent was loaded.
	InCommand, InChild bool
	// Driver is true if some process loaded CUDA's driver.
	Driver bool
	// Lost is true if some process couldn't start its stream.
	Lost bool
	// OtherUser is true if some process changed to a user who can't write here.
	OtherUser bool `json:",omitzero"`
}

// Head is a stream's counters.
type Head struct {
	Committed int64
	// Stopped is the errno that ended the recording, or 0.
	Stopped                                              int64
	Launches, ToDeviceBytes, ToHostBytes, OtherCopyBytes int64
}

// Environment returns what tells an agent to write here, and to wait if maxBytes of its stream are waiting.
func (s Spool) Environment(maxBytes int64) []string {
	return []string{
		s.Marker(), fmt.Sprint("GPUMEM_SPOOL_SEGMENTS=", maxBytes/event.SegmentBytes), fmt.Sprint("GPUMEM_RECORDER=", os.Getpid()),
	}
}

func (s Spool) path(name string) string { return filepath.Join(string(s), name) }

func (s Spool) segment(stream string, number int64) string {
	return s.path(fmt.Sprint(stream, ".", number))
}

// Status reads what agents have said.
func (s Spool) Status() (Status, error) {
	flags, err := os.ReadFile(s.path(statusFile))
	set := func(at event.Status) bool { return int(at) < len(flags) && flags[at] != 0 }
	return Status{set(event.StatusInCommand), set(event.StatusInChild), set(event.StatusDriver), set(event.StatusLost), set(event.StatusOtherUser)}, err
}

// Streams lists the streams' names, oldest first.
func (s Spool) Streams() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), headSuffix); ok {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		_, since := parse(a)
		_, other := parse(b)
		return int(max(-1, min(1, since-other)))
	})
	return names, err
}

// PID returns the process that a stream is named for.
func PID(stream string) int {
	pid, _ := parse(stream)
	return pid
}

func parse(stream string) (pid int, startNanos int64) {
	first, second, _ := strings.Cut(stream, "-")
	pid, _ = strconv.Atoi(first)
	startNanos, _ = strconv.ParseInt(second, 10, 64)
	return pid, startNanos
}

// Head reads a stream's counters. Those of a stream that is only starting are zero.
func (s Spool) Head(stream string) (Head, error) {
	var w [event.CounterOtherCopies + 1]int64
	err := readWords(s.path(stream+headSuffix), w[:])
	return Head{
		Committed: w[event.CounterCommitted], Stopped: w[event.CounterStopped], Launches: w[event.CounterLaunches],
		ToDeviceBytes: w[event.CounterToDevice], ToHostBytes: w[event.CounterToHost], OtherCopyBytes: w[event.CounterOtherCopies],
	}, err
}

// Alive reports whether a stream's process may yet write to it.
func (s Spool) Alive(stream string) bool {
	// The lock is missing for an instant at the start, and on some file systems.
	return locked(s.path(stream+headSuffix)) || running(PID(stream)) && !s.replaced(stream) && !s.Detached()
}

// replaced reports whether a stream's PID has begun a later one, as after exec.
func (s Spool) replaced(stream string) bool {
	pid, start := parse(stream)
	names, _ := s.Streams()
	return slices.ContainsFunc(names, func(name string) bool {
		other, since := parse(name)
		return other == pid && since > start
	})
}

// Read returns whole records from an offset, about a segment's worth, and none past the head's commit.
func (s Spool) Read(stream string, offset int64, head Head, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], event.SegmentBytes)[:max(min(head.Committed-offset, event.SegmentBytes), 0)]
	for rest := buffer; len(rest) > 0; {
		part := rest[:min(int64(len(rest)), event.SegmentBytes-offset%event.SegmentBytes)]
		if err := readSegment(s.segment(stream, offset/event.SegmentBytes), part, offset%event.SegmentBytes); err != nil {
			return nil, err
		}
		rest, offset = rest[len(part):], offset+int64(len(part))
	}
	return buffer[:event.Whole(buffer)], nil
}

// readSegment fails if the segment has lost its name meanwhile, because it may then have been written over.
func readSegment(path string, part []byte, offset int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = file.ReadAt(part, offset)
	_, gone := os.Stat(path)
	return errors.Join(err, gone, file.Close())
}

// Drop gives up the segments that lie wholly before an offset. The last is left for its agent to use again.
func (s Spool) Drop(stream string, offset int64) {
	last := offset/event.SegmentBytes - 1
	if path := s.segment(stream, last); os.Rename(path, path+spentSuffix) != nil {
		_ = os.Remove(path) // a full disk may refuse a new name
	}
	s.removeThrough(stream, last-1)
}

// removeThrough deletes a segment, and those before it.
func (s Spool) removeThrough(stream string, number int64) {
	for number >= 0 && !errors.Is(os.Remove(s.segment(stream, number)), fs.ErrNotExist) {
		number--
	}
	_ = os.Remove(s.segment(stream, number) + spentSuffix) // unless its agent took it
}

// DropStream deletes a finished stream that has been read to its end, at offset.
func (s Spool) DropStream(stream string, offset int64) {
	s.removeThrough(stream, offset/event.SegmentBytes-1)
	// What is left goes with the spool.
	_, _ = os.Remove(s.segment(stream, offset/event.SegmentBytes)), os.Remove(s.path(stream+headSuffix))
}
