package symbols

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gpumem/gpumem/internal/sys/parallel"
)

// File is a program or a library. Bytes and Modified, in Unix seconds, tell whether it is still the same.
type File struct {
	Path            string
	Bytes, Modified int64
}

// key replaces each invalid byte of a path, as JSON does.
func (f File) key() string { return fmt.Sprint(f.Bytes, " ", f.Modified, " ", string([]rune(f.Path))) }

// Wanted is a set of addresses in each of some files.
type Wanted map[File]map[uint64]bool

// Table holds the frames at each address of each file. Captures store it as it is.
type Table map[string]map[uint64][]Frame

// Of returns a table of one file.
func Of(f File, frames map[uint64][]Frame) Table { return Table{f.key(): frames} }

// At returns the frames at an address, innermost first, or none.
func (t Table) At(f File, address uint64) []Frame { return t[f.key()][address] }

// Read looks addresses up in the files under a root, which may be "", if they are still those that ran.
func Read(wanted Wanted, root string) Table {
	files := slices.Collect(maps.Keys(wanted))
	frames := make([]map[uint64][]Frame, len(files))
	parallel.For(len(files), func(i int) {
		f := files[i]
		info, err := os.Stat(root + f.Path)
		if err != nil || !info.Mode().IsRegular() || info.Size() != f.Bytes || info.ModTime().Unix() != f.Modified {
			return
		}
		if file, err := os.Open(root + f.Path); err == nil {
			frames[i] = Resolve(file, slices.Collect(maps.Keys(wanted[f])))
			_ = file.Close()
		}
	})
	table := Table{}
	for i, f := range files {
		table[f.key()] = frames[i]
	}
	return table
}
