package iterations

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
)

// Phase is what a program is doing. Checkpoints store the numbers.
type Phase uint8

// The phases.
const (
	Other Phase = iota
	Loading
	Forward
	Backward
	Optimizer
	Evaluation
	Generation
)

// PhaseNames are those of the phases, in order, as --at takes them.
var PhaseNames = []string{"", "loading", "forward", "backward", "optimizer", "evaluation", "generation"}

func (p Phase) String() string { return PhaseNames[int(p)%len(PhaseNames)] }

// Phases is a set of them.
type Phases uint8

// Has reports whether the set holds a phase.
func (set Phases) Has(p Phase) bool { return set>>p&1 != 0 }

var (
	evaluating = regexp.MustCompile(`^_?(run_|do_)?(eval(uate|uation)?|val|valid(ate|ation)?)(_(step|loop|epoch|model|one_epoch))?$`)
	generating = regexp.MustCompile(`^_?(generate(_(text|tokens|stream))?|(greedy|beam)_(search|decode))$`)
)

// phaseOfFrame returns the phase that a frame begins, if it begins one.
func phaseOfFrame(f callsite.PythonFrame) Phase {
	in := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(f.File, part) })
	}
	switch name := f.Function; {
	case in("torch/nn/modules/module.py") && strings.HasSuffix(name, "_call_impl"):
		return Forward
	case in("torch/autograd/__init__.py") && (name == "backward" || name == "grad"):
		return Backward
	case in("torch/optim/", "torch/nn/utils/clip_grad.py"), in("amp/grad_scaler.py") && name != "scale" && !strings.HasPrefix(name, "_lazy"):
		return Optimizer
	case name == "__init__", name == "_apply", name == "from_pretrained", in("torch/serialization.py", "safetensors/"):
		return Loading
	case evaluating.MatchString(name):
		return Evaluation
	case generating.MatchString(name):
		return Generation
	}
	return Other
}

// PhaseOf returns the one that a traceback ends in. Its frames are outermost first.
func PhaseOf(frames []callsite.PythonFrame) Phase {
	table, ids := callsite.NewTable(), make([]uint64, len(frames))
	for i, f := range frames {
		ids[i], table.PythonFrames[uint64(i)] = uint64(i), f
	}
	var s Statement
	(&Tracker{framePhases: map[uint64]Phase{}}).readFrames(&table, ids, &s)
	if s.Within != Other && s.Phase != Backward && s.Phase != Optimizer {
		return s.Within
	}
	return s.Phase
}

func (t *Tracker) phaseOf(table *callsite.Table, id uint64) Phase {
	const maxCached = 1 << 14
	phase, known := t.framePhases[id]
	if !known {
		phase = phaseOfFrame(table.PythonFrames[id])
		if len(t.framePhases) < maxCached {
			t.framePhases[id] = phase
		}
	}
	return phase
}

func mix(hash, value uint64) uint64 {
	hash = (hash ^ value) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// autogradKey is that of the one statement that stands for all that autograd's threads do.
const autogradKey = 1

// describe returns the statement that a stack belongs to, or false if it is outside the program's flow.
func (t *Tracker) describe(table *callsite.Table, number uint32, tensor bool) (Statement, bool) {
	stack, autograd := table.StackOf(number), Statement{Key: autogradKey, Phase: Backward}
	if !stack.HasPython() {
		s := Statement{Stack: number, Native: true}
		for at := range stack.Native() {
			s.Key = mix(s.Key, at.Address)
		}
		if len(table.PythonFrames) > 0 {
			return autograd, s.Key != 0 && (tensor || stack.Library == callsite.Torch || stack.Library == callsite.TorchAllocator)
		}
		return s, s.Key != 0
	}
	frames := slices.AppendSeq(make([]uint64, 0, maxFrames), stack.Python())
	slices.Reverse(frames)
	root := table.PythonFrames[frames[0]]
	starts := root.Function == "<module>" || root.Function == "_run_module_as_main" || root.Function == "_bootstrap" || len(frames) >= maxFrames
	if strings.Contains(root.File, "torch/autograd/") || strings.Contains(root.File, "torch/utils/checkpoint.py") || !starts && t.Phase == Backward {
		return autograd, true
	}
	s := Statement{Stack: number, Worker: root.Function == "_bootstrap"}
	for _, id := range frames[:t.readFrames(table, frames, &s)] {
		s.Key = mix(s.Key, id)
	}
	return s, true
}

// maxFrames is the most Python frames that the agent records. It drops the outermost.
const maxFrames = 128

// readFrames sets a statement's phases from its frames, outermost first, and returns how many are the program's.
// The rest are within one call of a model, of autograd or of an optimizer, whose own loops aren't the program's.
func (t *Tracker) readFrames(table *callsite.Table, frames []uint64, s *Statement) int {
	end := len(frames)
	for i, id := range frames {
		switch phase := t.phaseOf(table, id); phase {
		case Forward, Backward:
			s.Phase = phase
			return i
		case Optimizer:
			s.Phase, end = phase, min(end, i)
		case Loading:
			s.Phase = max(s.Phase, phase)
		case Evaluation, Generation:
			s.Within = max(s.Within, phase)
		default:
			// Lightning and LBFGS run the whole step from within the optimizer.
			if s.Phase == Optimizer && isClosure(table.PythonFrames[id], table.PythonFrames[frames[i-1]]) {
				s.Phase, end = Other, len(frames)
			}
		}
	}
	return end
}

// isClosure goes by its name, or by its being what one of PyTorch's own optimizers calls outside PyTorch.
func isClosure(f, caller callsite.PythonFrame) bool {
	fromStep := caller.Function == "step" && strings.Contains(caller.File, "torch/optim/")
	return strings.Contains(f.Function, "closure") || fromStep && !strings.Contains(f.File, "torch/")
}
