package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/pickle"
	"github.com/gpumem/gpumem/internal/trace/recorder"
)

// input is a file, or standard input, that may hold a run.
type input struct {
	path string
	// content has been unzipped. It is nil for a capture file, which may still be being written.
	content *bufio.Reader
	file    io.Closer
}

func openInput(path string, stdin io.Reader) (*input, error) {
	if path == "-" {
		return inputFrom(path, io.NopCloser(stdin))
	}
	if capture.IsCapture(path) {
		return &input{path: path}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return inputFrom(path, file)
}

func inputFrom(path string, file io.ReadCloser) (*input, error) {
	in := &input{path, bufio.NewReader(file), file}
	start, err := in.content.Peek(2)
	if bytes.Equal(start, []byte{0x1f, 0x8b}) {
		var unzipped io.Reader
		unzipped, err = gzip.NewReader(in.content)
		in.content = bufio.NewReader(unzipped)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		in.close()
		return nil, in.named(err)
	}
	return in, nil
}

func (in *input) close() {
	if in.file != nil {
		_ = in.file.Close() // it was only read
	}
}

func (in *input) named(err error) error {
	if _, hasPath := errors.AsType[*os.PathError](err); hasPath {
		return err
	}
	return fmt.Errorf("%s: %w", in.name(), err)
}

func (in *input) name() string {
	if in.path == "-" {
		return "standard input"
	}
	return in.path
}

func (in *input) isSnapshot() bool {
	if in.content == nil {
		return false
	}
	start, _ := in.content.Peek(2) // one that is shorter is judged by what it has
	return pickle.Begins(start)
}

func (in *input) isRun() bool {
	return in.content == nil || in.isSnapshot() || capture.Begins(in.content)
}

// holdsRun looks into a regular file.
func holdsRun(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	in, err := openInput(path, nil)
	if err != nil {
		return false
	}
	defer in.close()
	return in.isRun()
}

// beginsRun is the same for a stream, of which it takes nothing.
func beginsRun(stream *bufio.Reader) bool {
	start, _ := stream.Peek(stream.Size()) // one that is shorter is judged by what it has
	in, err := inputFrom("-", io.NopCloser(bytes.NewReader(start)))
	return err == nil && in.isRun()
}

// replay can be called once.
func (a *app) replay(in *input, watch ledger.Watch) (run *replay.Run, err error) {
	defer a.progress("reading " + in.path + "...")()
	switch {
	case in.content == nil:
		if err := recorder.Repair(in.path, replay.Model(ledger.Watch{})); err != nil {
			a.say(fmt.Sprintf("%s can't be completed: %v", in.path, err))
		}
		return replay.Open(in.path, watch)
	case in.isSnapshot():
		run, err = in.replaySnapshot(watch)
	default:
		run, err = replay.Read(in.content, watch)
	}
	if err != nil {
		return nil, in.named(err)
	}
	return run, nil
}

func (in *input) replaySnapshot(watch ledger.Watch) (*replay.Run, error) {
	if info, err := os.Stat(in.path); err == nil && info.Size() > pickle.MaxBytes {
		return nil, pickle.ErrTooLarge
	}
	return replay.Import(in.content, in.name(), watch)
}
