// Package callsite keeps a process's call stacks, and says which line of the user's each stands for.
package callsite

import (
	"encoding/binary"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// Module is a program or a library, as it was loaded.
type Module struct {
	symbols.File
	Bias, Start, End uint64
}

// Location is an address as its module's file has it. Module is negative if there is none.
type Location struct {
	Module  int
	Address uint64
}

// PythonFrame is one line of Python.
type PythonFrame struct {
	File, Function string
	Line           int
	// Class is the one that defines Function. It is "" for none, and before Python 3.11.
	Class string
}

func pythonFrameOf(e *event.Event) PythonFrame {
	file, names := e.Pair()
	function, qualified, _ := strings.Cut(names, "\x00")
	frame := PythonFrame{File: file, Function: function, Line: int(e.PythonFrame().Line())}
	if scopes := strings.Split(qualified, "."); len(scopes) > 1 && scopes[len(scopes)-2] != "<locals>" {
		frame.Class = scopes[len(scopes)-2]
	}
	return frame
}

// Stack is a call stack. Its frames are packed, because a process may have 200,000 stacks of 192 frames.
type Stack struct {
	// native holds two varints a frame, and python one.
	native, python string
	// Library is the one that called CUDA, if it is a known one.
	Library Library
}

// NewStack packs frames, which come innermost first.
func NewStack(native []Location, python []uint64, library Library) Stack {
	packed := make([]byte, 0, 1024)
	for _, at := range native {
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(max(at.Module, -1)+1)), at.Address)
	}
	nativeBytes := len(packed)
	for _, id := range python {
		packed = binary.AppendUvarint(packed, id)
	}
	text := string(packed)
	return Stack{text[:nativeBytes], text[nativeBytes:], library}
}

func nextVarint(packed *string) uint64 {
	value, length := binary.Uvarint([]byte((*packed)[:min(len(*packed), binary.MaxVarintLen64)]))
	*packed = (*packed)[length:]
	return value
}

// Native yields the native frames, innermost first.
func (s *Stack) Native() iter.Seq[Location] {
	return func(yield func(Location) bool) {
		for rest := s.native; rest != ""; {
			module := int(nextVarint(&rest)) - 1
			if !yield(Location{module, nextVarint(&rest)}) {
				return
			}
		}
	}
}

// Python yields keys of Table.PythonFrames, innermost first.
func (s *Stack) Python() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for rest := s.python; rest != ""; {
			if !yield(nextVarint(&rest)) {
				return
			}
		}
	}
}

// HasPython reports whether there are Python frames.
func (s *Stack) HasPython() bool { return s.python != "" }

// isCUDA reports whether a module is the driver or the shared runtime.
func (m Module) isCUDA() bool {
	name := path.Base(m.Path)
	return strings.HasPrefix(name, "libcuda.so") || strings.HasPrefix(name, "libcudart")
}

// Table holds a process's stacks, by the numbers that its events give them.
type Table struct {
	Modules      []Module
	Stacks       map[uint32]*Stack
	PythonFrames map[uint64]PythonFrame
}

// NewTable returns an empty table.
func NewTable() Table {
	return Table{Stacks: map[uint32]*Stack{}, PythonFrames: map[uint64]PythonFrame{}}
}

// StackOf returns a stack, which is empty if it wasn't recorded.
func (t *Table) StackOf(number uint32) *Stack {
	if s := t.Stacks[number]; s != nil {
		return s
	}
	return &Stack{}
}

// Define takes in an event that defines a module, a Python frame or a stack.
func (t *Table) Define(e *event.Event) {
	switch e.Type {
	case event.Module:
		m := e.Module()
		file := symbols.File{Path: string(e.Text), Bytes: m.FileBytes(), Modified: m.Modified()}
		t.Modules = append(t.Modules, Module{file, m.Bias(), m.Start(), m.End()})
	case event.PythonFrame:
		t.PythonFrames[e.PythonFrame().ID()] = pythonFrameOf(e)
	case event.CallStack:
		t.Stacks[e.Stack] = t.stackFrom(e.CallStack())
	}
}

// cellPrefix starts the name that a notebook's cell has, in place of a file's.
const cellPrefix = "cell "

// NameCell gives a cell's number to the frames that are in its file.
func (t *Table) NameCell(file string, number int64) {
	for id, f := range t.PythonFrames {
		if f.File == file {
			f.File = fmt.Sprint(cellPrefix, number)
			t.PythonFrames[id] = f
		}
	}
}

func (t *Table) stackFrom(e event.CallStackFields) *Stack {
	addresses, python := e.Frames(make([]uint64, 0, 256))
	native, library, decided := make([]Location, 0, 64), NoLibrary, false
	for _, address := range addresses {
		at := t.locate(address)
		if at.Module >= 0 {
			m := t.Modules[at.Module]
			if strings.HasPrefix(path.Base(m.Path), event.AgentFilePrefix) {
				continue
			}
			if !decided && !m.isCUDA() {
				library, decided = libraryAt(m.Path), true
			}
		}
		native = append(native, at)
	}
	return new(NewStack(native, python, library))
}

// locate prefers the module loaded last, which may lie where an unloaded one did.
func (t *Table) locate(address uint64) Location {
	for i, m := range slices.Backward(t.Modules) {
		if address >= m.Start && address < m.End {
			return Location{i, address - m.Bias}
		}
	}
	return Location{-1, address}
}

// AddAddresses adds those of all the native frames.
func (t *Table) AddAddresses(wanted symbols.Wanted) {
	sets := make([]map[uint64]bool, len(t.Modules))
	for _, stack := range t.Stacks {
		for at := range stack.Native() {
			if at.Module < 0 {
				continue
			}
			if sets[at.Module] == nil {
				file := t.Modules[at.Module].File
				if wanted[file] == nil {
					wanted[file] = map[uint64]bool{}
				}
				sets[at.Module] = wanted[file]
			}
			sets[at.Module][at.Address] = true
		}
	}
}
