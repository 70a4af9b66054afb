package snapshot

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/pickle"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// library stands for the files of all native frames, which a snapshot doesn't name. A frame's number is its address.
var library = symbols.File{Path: "/libtorch"}

const (
	maxPythonFrames, maxNativeFrames = 128, 64
	maxNameBytes                     = 4096
	// unnamedFrame is the number of one that stands for a stack with nothing in it.
	unnamedFrame = 1
)

// frame is a Python one, or one of PyTorch's own that says something. The zero frame is neither.
type frame struct {
	number uint64
	python bool
	// always is true for a native one that is kept beside Python's too.
	always bool
}

// stacks defines each of a snapshot's once.
type stacks struct {
	*log
	data *pickle.Data
	// frames are by their dicts' numbers.
	frames    []*frame
	byText    map[frameText]*frame
	numbers   map[string]uint32
	names     map[uint64][]symbols.Frame
	hasPython bool

	native, python []uint64
	key            []byte
}

type frameText struct {
	file, name string
	line       int64
}

func newStacks(l *log, data *pickle.Data) *stacks {
	l.add(event.Module, 0, library.Path, 0, 0, 1<<40, 0, 0)
	hasPython := slices.ContainsFunc(data.Texts(), func(text string) bool { return strings.HasSuffix(text, ".py") })
	if hasPython { // so that stacks without Python are known for autograd's from the start
		l.add(event.PythonFrame, 0, "", 0, 0)
	}
	return &stacks{
		hasPython: hasPython, log: l, data: data, frames: make([]*frame, data.Containers()+1), byText: map[frameText]*frame{}, numbers: map[string]uint32{},
		names: map[uint64][]symbols.Frame{unnamedFrame: {{Function: "a thread with no Python"}}},
	}
}

var (
	telling = regexp.MustCompile(`^(torch::autograd::(generated::)?\w+::(apply|evaluate_function)|at::native::\w+|at::cuda::\w+|c10d::[\w:]+)[(\[]`)
	// These say that a tensor is cuBLAS's workspace, or cuDNN's.
	forWorkspace = regexp.MustCompile(`^at::cuda::\w*(Workspace|BlasHandle)|^at::native::(run_conv_plan|generate_and_filter_plans)$`)
)

func (s *stacks) frameOf(record pickle.Value) *frame {
	if known := s.frames[record.Number()]; known != nil {
		return known
	}
	field := func(key string) string {
		text := s.data.Text(s.data.Get(record, key))
		return strings.ReplaceAll(text[:min(len(text), maxNameBytes)], "\x00", "")
	}
	text := frameText{file: field("filename"), name: field("name")}
	text.line, _ = s.data.Int(s.data.Get(record, "line"))
	if s.byText[text] == nil {
		s.byText[text] = new(s.define(text))
	}
	s.frames[record.Number()] = s.byText[text]
	return s.byText[text]
}

func (s *stacks) define(text frameText) frame {
	number := uint64(len(s.byText)) + unnamedFrame + 1
	if strings.HasSuffix(text.file, ".py") || strings.HasPrefix(text.file, "<") && !strings.Contains(text.name, "::") {
		s.add(event.PythonFrame, 0, text.file+"\x00"+text.name, number, uint64(max(text.line, 0)))
		return frame{number: number, python: true}
	}
	found := telling.FindStringSubmatch(strings.ReplaceAll(text.name, "(anonymous namespace)::", ""))
	if found == nil {
		return frame{}
	}
	s.names[number] = []symbols.Frame{{Function: found[1]}}
	return frame{number: number, always: forWorkspace.MatchString(found[1])}
}

// number defines the stack of some frames. As under the agent, native ones are kept only where there is no Python.
func (s *stacks) number(frames pickle.Value) uint32 {
	const mostRead = 2000
	records := s.data.Items(frames)
	s.native, s.python = s.native[:0], s.python[:0]
	var always []uint64
	for _, record := range records[:min(len(records), mostRead)] {
		switch f := s.frameOf(record); {
		case f.python:
			s.python = append(s.python, f.number)
		case f.number != 0:
			s.native = append(s.native, f.number)
			if f.always {
				always = append(always, f.number)
			}
		}
	}
	if len(s.python) > 0 {
		s.native = append(s.native[:0], always...)
	}
	return s.numberOf(s.native[:min(len(s.native), maxNativeFrames)], s.python[:min(len(s.python), maxPythonFrames)])
}

// inHistory is number, for an allocation in the history. With stacks="python", those of autograd's threads have no frames.
func (s *stacks) inHistory(frames pickle.Value) uint32 {
	number := s.number(frames)
	if number == 0 && s.hasPython && frames.IsList() {
		return s.numberOf([]uint64{unnamedFrame}, nil)
	}
	return number
}

func (s *stacks) numberOf(native, python []uint64) uint32 {
	if len(native)+len(python) == 0 {
		return 0
	}
	fields := append(append([]uint64{uint64(len(native))}, native...), python...)
	s.key = s.key[:0]
	for _, field := range fields {
		s.key = binary.AppendUvarint(s.key, field)
	}
	number := s.numbers[string(s.key)]
	if number == 0 {
		number = uint32(len(s.numbers) + 1)
		s.numbers[string(s.key)] = number
		s.add(event.CallStack, number, "", fields...)
	}
	return number
}
