package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/secret"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Options describe a new capture.
type Options struct {
	Info     capture.Info
	MaxBytes int64
	Model    capture.Model
	// Claimed may be nil. It is called once no other recorder can take the path, and before a capture there is touched.
	Claimed func(path string) error
}

// previous is the capture that had a new one's name.
type previous struct {
	// path is where it is now, or "" if there was none.
	path string
	keep bool
}

// Create starts a capture, and its spool, at a path that the user named. A finished capture there is deleted at Started.
func Create(path string, o Options) (*Recorder, error) {
	return create(path, o, false)
}

// Claim is Create, but with keep a finished capture there is kept, under a name with its time.
func Claim(path string, o Options, keep bool) (*Recorder, error) {
	if keep && linksToCapture(path) {
		return nil, ErrBusy
	}
	return create(path, o, keep)
}

// CreateKeeping starts a capture at a path that the user didn't name. A finished capture there is
// kept, under a name with its time. If that one may still be running, or the name is a link to it, the new one's name gets a number.
func CreateKeeping(path string, o Options) (r *Recorder, chosen string, err error) {
	const maxTries = 100
	chosen = path
	for number := os.Getpid(); number < os.Getpid()+maxTries; number++ {
		r, err = Claim(chosen, o, true)
		if !errors.Is(err, ErrBusy) && !errors.Is(err, fs.ErrPermission) {
			break
		}
		chosen = withInfix(path, fmt.Sprint(number))
	}
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%s can't be written: %w", path, fs.ErrPermission)
	}
	return r, chosen, err
}

func linksToCapture(path string) bool {
	_, err := os.Readlink(path)
	return err == nil && capture.IsCapture(path)
}

func withInfix(path, infix string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + "." + infix + filepath.Ext(path)
}

func create(name string, o Options, keep bool) (*Recorder, error) {
	path, err := capture.Resolve(name)
	if err != nil {
		return nil, err
	}
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	r := &Recorder{recorded: capture.New(o.Model), activity: spool.Running, maxBytes: o.MaxBytes, previous: previous{keep: keep}}
	if err := r.claim(path, o.Model); err != nil {
		return nil, err
	}
	if o.Claimed != nil {
		err = o.Claimed(path)
	}
	if err == nil {
		r.previous.path, err = moveAside(path)
	}
	if err == nil {
		r.file, err = lockFile(path, os.O_CREATE)
	}
	if err == nil {
		o.Info.Command = secret.Mask(o.Info.Command)
		err = errors.Join(r.file.Truncate(0), r.file.append(capture.Header()), r.record(capture.JSONChunk(capture.ChunkInfo, 0, o.Info)))
	}
	if err == nil {
		err = r.writeError
	}
	if err != nil {
		r.Discard()
		return nil, err
	}
	return r, nil
}

// checkReplaceable allows a capture or an empty file, and nothing else.
func checkReplaceable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s isn't a regular file", path)
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	start := make([]byte, len(capture.Magic))
	n, _ := f.ReadAt(start, 0) // a short file is compared as far as it goes
	if string(start[:n]) != capture.Magic[:n] {
		err = fmt.Errorf("%s exists and isn't a capture: choose another name with -o", path)
	}
	return errors.Join(err, f.Close())
}

// claim makes the spool, which gives this recorder the name. A run that was abandoned there is completed first.
func (r *Recorder) claim(path string, model capture.Model) (err error) {
	if old, err := spool.Find(path); err == nil && Repair(path, model) != nil && !r.previous.keep && old.Activity() == spool.Ended {
		_ = old.Remove() // if it stays, the name is taken
	}
	r.spool, r.signature, err = spool.Create(path)
	if errors.Is(err, spool.ErrTaken) {
		return fmt.Errorf("%s: %w. Choose another name with -o, or if that run is over, remove %[1]s.live", path, ErrBusy)
	}
	return err
}

// moveAside renames a capture after its time, and returns its new path. With no capture there, that is "".
func moveAside(path string) (string, error) {
	old, err := lockFile(path, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = old.Close() }()
	info, err := old.Stat()
	if err != nil || info.Size() == 0 {
		return "", err
	}
	// Only the holder of the spool makes these names, so one that is free stays free.
	stamp := info.ModTime().Format("20060102-150405")
	aside := withInfix(path, stamp)
	for n := 2; exists(aside); n++ {
		aside = withInfix(path, fmt.Sprint(stamp, "-", n))
	}
	if err := os.Rename(path, aside); err != nil {
		return "", err
	}
	return aside, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Started says that the command is running, and so that the capture which this one was to replace can go.
func (r *Recorder) Started() {
	if r.previous.path != "" && !r.previous.keep {
		_ = os.Remove(r.previous.path) // it is only in the way
		r.previous.path = ""
	}
}

// Kept returns the new path of the capture that had this one's name, or "".
func (r *Recorder) Kept() string { return r.previous.path }

// Discard removes the capture of a command that never started, and puts back the one that had its name.
func (r *Recorder) Discard() {
	if r.file != nil {
		_, _ = os.Remove(r.file.path), r.file.Close()
	}
	if r.previous.path != "" {
		_ = os.Rename(r.previous.path, r.spool.Capture()) // or it stays under its other name
	}
	_, _ = r.spool.Remove(), r.signature.Close()
}
