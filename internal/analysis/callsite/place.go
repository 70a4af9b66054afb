package callsite

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gpumem/gpumem/internal/sys/cxxname"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// Place is a call stack, with the frame that best tells the user where that is.
type Place struct {
	Lead Frame
	Site Site
	// Label is the site's name, which may be written a million times.
	Label string
	// Library is the known one that called CUDA, if one did.
	Library Library

	resolver *Resolver
	stack    *Stack
}

// Frames returns the stack, innermost first, from where CUDA was called. It isn't kept, because there may be 200,000.
func (p *Place) Frames() []Frame {
	if p.resolver == nil { // only its site is known
		return nil
	}
	return p.resolver.frames(nil, p.stack)
}

// ByLibrary returns the same place with its library for a site, if it has one.
func (p *Place) ByLibrary() *Place {
	if p.Library == NoLibrary {
		return p
	}
	grouped := *p
	grouped.Site, grouped.Label = Site{Kind: InLibrary, Library: p.Library}, p.Library.String()
	return &grouped
}

// InConvolution reports whether it is within one of PyTorch's convolution modules, or a convolution's gradient.
func (p *Place) InConvolution() bool {
	return slices.ContainsFunc(p.Frames(), func(f Frame) bool {
		return strings.HasSuffix(f.File, "torch/nn/modules/conv.py") || strings.Contains(f.Function, "::ConvolutionBackward")
	})
}

// Resolver names the stacks of one table.
type Resolver struct {
	table    *Table
	symbols  symbols.Table
	places   map[uint32]*Place
	resolved map[Location]resolved
	scratch  []Frame
	pools    map[Library]*Place
}

// NewResolver returns one that remembers its answers.
func NewResolver(table *Table, known symbols.Table) *Resolver {
	return &Resolver{table: table, symbols: known, places: map[uint32]*Place{}, resolved: map[Location]resolved{}, pools: map[Library]*Place{}}
}

// leads are the frames that may stand for a stack, best first.
var leads = []func(Frame) bool{
	func(f Frame) bool { return f.Python && !f.Library },
	func(f Frame) bool { return f.Python },
	func(f Frame) bool {
		_, found := autogradSite(f)
		return found
	},
	func(f Frame) bool { return !f.Library },
	func(Frame) bool { return true },
}

// Place returns the place of a stack's number.
func (r *Resolver) Place(stack uint32) *Place {
	if known := r.places[stack]; known != nil {
		return known
	}
	s := r.table.StackOf(stack)
	place := &Place{Library: s.Library, resolver: r, stack: s}
	r.scratch = r.frames(r.scratch[:0], s)
	for _, wanted := range leads {
		if at := slices.IndexFunc(r.scratch, wanted); at >= 0 {
			place.Lead, place.Site = r.scratch[at], r.scratch[at].site()
			break
		}
	}
	if site, found := autogradSite(place.Lead); found {
		place.Site = site
	}
	place.Label, r.places[stack] = place.Site.String(), place
	return place
}

// PlaceOf returns that of a traceback, whose frames are outermost first, or nil if it has none.
func PlaceOf(frames []PythonFrame) *Place {
	if len(frames) == 0 {
		return nil
	}
	table := NewTable()
	var ids []uint64
	for i, f := range slices.Backward(frames) {
		ids, table.PythonFrames[uint64(i)] = append(ids, uint64(i)), f
	}
	table.Stacks[1] = new(NewStack(nil, ids, NoLibrary))
	return NewResolver(&table, nil).Place(1)
}

// AllocatorPlace returns the place of an allocator's segments, which has no stack.
func (r *Resolver) AllocatorPlace(allocator event.Allocator) *Place {
	library := cmp.Or(map[event.Allocator]Library{event.AllocatorJAX: JAX, event.AllocatorCuPy: CuPy}[allocator], TorchAllocator)
	if r.pools[library] == nil {
		r.pools[library] = (&Place{Library: library, resolver: r, stack: &Stack{}}).ByLibrary()
	}
	return r.pools[library]
}

// frames appends a stack's frames to an empty slice.
func (r *Resolver) frames(frames []Frame, s *Stack) []Frame {
	start := 0
	for at := range s.Native() {
		found := r.resolve(at)
		if found.cuda > 0 {
			start = max(start, len(frames)+found.cuda)
		}
		frames = append(frames, found.frames...)
	}
	frames = slices.Delete(frames, 0, min(start, len(frames)))
	// The interpreter's own frames say nothing that its Python frames don't.
	if at := slices.IndexFunc(frames, isInterpreter); at >= 0 && s.HasPython() {
		frames = frames[:at]
	}
	for id := range s.Python() {
		frames = append(frames, r.resolve(Location{Module: pythonModule, Address: id}).frames...)
	}
	return frames
}

// pythonModule makes a Python frame's id a key of Resolver.resolved.
const pythonModule = -2

// resolved is the frames at one address, which are several where calls were inlined.
type resolved struct {
	frames []Frame
	// cuda counts the frames, from the first of these, that are within CUDA's own call.
	cuda int
}

func (r *Resolver) resolve(at Location) resolved {
	found, known := r.resolved[at]
	switch {
	case known:
		return found
	case at.Module == pythonModule:
		f := r.table.PythonFrames[at.Address]
		found.frames = []Frame{{Function: f.Function, File: f.File, Line: f.Line, Python: true, Library: isPythonLibrary(f.File)}}
	case at.Module < 0:
		found.frames = []Frame{{Address: at.Address, Library: true}}
	default:
		found = r.resolveNative(r.table.Modules[at.Module], at.Address)
	}
	r.resolved[at] = found
	return found
}

func (r *Resolver) resolveNative(module Module, address uint64) (found resolved) {
	bare := Frame{Module: module.Path, Address: address, Library: isSystem(module.Path)}
	for _, symbol := range r.symbols.At(module.File, address) {
		f := bare
		f.Function, f.File, f.Line = cxxname.Short(symbol.Function), symbol.File, symbol.Line
		f.Library = f.Library || isSystem(f.File) || isToolkit(f)
		found.frames = append(found.frames, f)
		switch {
		case strings.Contains(f.Function, "__device_stub"):
			found.cuda = len(found.frames) + 1 // its caller is the kernel's own name, at the kernel's definition
		case isRuntime(f):
			found.cuda = max(found.cuda, len(found.frames))
		}
	}
	if len(found.frames) == 0 {
		found.frames = []Frame{bare}
	}
	if module.isCUDA() {
		found.cuda = len(found.frames)
	}
	return found
}

// isRuntime recognises the CUDA runtime where it is linked statically.
func isRuntime(f Frame) bool {
	rest, api := strings.CutPrefix(strings.TrimPrefix(f.Function, "__"), "cuda")
	return f.File == "" && (api && rest != "" && unicode.IsUpper(rune(rest[0])) || strings.Contains(f.Function, "cudart"))
}

func isToolkit(f Frame) bool {
	return path.Base(f.File) == "cuda_runtime.h" || slices.ContainsFunc([]string{"std::", "thrust::", "cub::", "cuda::", "__gnu_cxx::"}, func(prefix string) bool {
		return strings.HasPrefix(f.Function, prefix)
	})
}

func isSystem(file string) bool {
	return isPythonLibrary(file) || strings.HasPrefix(file, "/usr/lib") || strings.HasPrefix(file, "/lib") ||
		strings.HasPrefix(file, "/usr/include/") || strings.Contains(file, "/targets/") && strings.Contains(file, "-linux/")
}

func isPythonLibrary(file string) bool {
	return strings.Contains(file, "-packages/") || strings.Contains(file, "/lib/python3") || strings.Contains(file, "/lib64/python3") ||
		strings.HasPrefix(file, "<frozen ") || strings.HasPrefix(file, "<eval_with_key>") || strings.Contains(file, "/torchinductor_")
}

func isInterpreter(f Frame) bool {
	name := path.Base(f.Module)
	return strings.HasPrefix(name, "python") || strings.HasPrefix(name, "libpython")
}
