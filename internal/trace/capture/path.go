package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Resolve returns the absolute path of the file that a name leads to, which needn't exist yet.
// The spool lies beside that, and thinning replaces that, and never a link.
func Resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		target, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			return absolute(filepath.Join(dir, name))
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return "", fmt.Errorf("%s: too many levels of symbolic links", path)
}

// absolute goes by the real working directory, where filepath.Abs would go by $PWD.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// SpoolOf finds the spool of a capture that hasn't been completed.
func SpoolOf(path string) (spool.Spool, error) {
	if resolved, err := Resolve(path); err == nil {
		if live, err := spool.Find(resolved); !errors.Is(err, os.ErrNotExist) {
			return live, err
		}
	}
	return spool.Find(path) // the first release put it beside a link
}

// IsCapture reports whether a path is a regular file that starts as a capture does.
func IsCapture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return !errors.Is(ReadHeader(f), errNotCapture)
}

// Begins is the same for a stream, of which it takes nothing.
func Begins(r *bufio.Reader) bool {
	start, _ := r.Peek(HeaderBytes) // one that is shorter is judged by what it has
	return !errors.Is(ReadHeader(bytes.NewReader(start)), errNotCapture)
}
