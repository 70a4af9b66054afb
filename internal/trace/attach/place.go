package attach

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Shares reports whether the process can use some of this user's files, at the same paths.
func (p *Process) Shares(paths ...string) bool {
	for _, path := range paths {
		ours, _ := os.Stat(path) // one that is missing is the same as no other
		theirs, _ := os.Stat(p.path("root") + path)
		if !os.SameFile(ours, theirs) {
			return false
		}
	}
	return p.user == os.Geteuid()
}

// Place is a temporary directory for a process that is in a container, or is another user's.
type Place struct {
	// Spool is as gpumem reaches it. OwnSpool and OwnAgent are as the process does.
	Spool              spool.Spool
	OwnSpool, OwnAgent string

	parent               *os.Root
	name                 string
	held, recorder, root *os.File
}

// NewPlace makes one, with a spool and a copy of the agent. No link of the process's is followed out of its root.
func (p *Process) NewPlace(agent string) (*Place, error) {
	library, err := os.ReadFile(agent)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(p.path("root"))
	if errors.Is(err, fs.ErrPermission) {
		return nil, p.forbidden()
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	var problems []error
	for _, parent := range []string{"tmp", "var/tmp", "dev/shm"} {
		place := &Place{name: "gpumem-" + strings.ToLower(rand.Text()[:12])}
		own := filepath.Join("/", parent, place.name)
		place.parent, err = root.OpenRoot(parent)
		if err == nil {
			err = place.fill(p, filepath.Base(agent), library)
		}
		if err == nil {
			place.root, err = root.Open(".")
		}
		if err == nil {
			place.OwnSpool, place.OwnAgent = own+strings.TrimPrefix(string(place.Spool), place.path()), filepath.Join(own, filepath.Base(agent))
			return place, nil
		}
		place.Remove()
		problems = append(problems, fmt.Errorf("/%s: %w", parent, err))
	}
	return nil, fmt.Errorf("it has no temporary directory that the agent can be loaded from: %w", errors.Join(problems...))
}

// Root leads to the process's own files, even after it has ended.
func (pl *Place) Root() string { return fmt.Sprint("/proc/self/fd/", pl.root.Fd()) }

// path leads to the directory even if the process renames it.
func (pl *Place) path() string { return fmt.Sprint("/proc/self/fd/", pl.held.Fd()) }

// fill hands the directory over last, so that the process can change nothing in it meanwhile.
func (pl *Place) fill(p *Process, agent string, library []byte) (err error) {
	if err := pl.parent.Mkdir(pl.name, 0o700); err != nil {
		return err
	}
	pl.held, err = pl.parent.Open(pl.name)
	if err != nil {
		return err
	}
	if err := checkUsable(pl.held); err != nil {
		return err
	}
	pl.Spool, pl.recorder, err = spool.Create(pl.path() + "/attach")
	if err != nil {
		return err
	}
	if err := errors.Join(pl.Spool.Attach(), os.WriteFile(filepath.Join(pl.path(), agent), library, 0o500)); err != nil {
		return err
	}
	files, _ := filepath.Glob(string(pl.Spool) + "/*")
	for _, path := range append(files, string(pl.Spool), pl.Spool.Root(), filepath.Join(pl.path(), agent)) {
		err = errors.Join(err, os.Lchown(path, p.user, p.group))
	}
	return errors.Join(err, pl.held.Chown(p.user, p.group))
}

// Remove deletes it, as far as it can.
func (pl *Place) Remove() {
	if pl.held != nil {
		_ = pl.parent.RemoveAll(pl.name)
	}
	_, _, _ = pl.recorder.Close(), pl.held.Close(), pl.root.Close()
	if pl.parent != nil {
		_ = pl.parent.Close()
	}
}
