package roles

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
)

// signs is what some Python frames show.
type signs uint32

const (
	inForward signs = 1 << iota
	inConstructor
	// inLayer is one of the small modules, such as Linear, that every model is made of.
	inLayer
	// inWrapper is a module that only calls another.
	inWrapper
	// inLoss is a library's loss, and namedLoss any function that is called one.
	inLoss
	namedLoss
	inUpcast
	inCache
	inOptimizer
	makesState
	updatesWeights
	loadsWeights
	copiesWeights
	loadsFile
	warmsCache
	inDDP
	inFSDP
	averages
	inCuBLAS
)

func (s signs) has(some signs) bool { return s&some != 0 }

// Each pattern is for "file:Class.function".
var patterns = []struct {
	sign    signs
	pattern *regexp.Regexp
}{
	{inForward, regexp.MustCompile(`\.forward$`)},
	{inConstructor, regexp.MustCompile(`\.__init__$`)},
	{inLayer, regexp.MustCompile(`torch/nn/modules/([^t]|t[^r])|transformers/(activations|pytorch_utils)\.py|peft/tuners/\w+/(layer|bnb)\.py|bitsandbytes/`)},
	{inWrapper, regexp.MustCompile(`torch/(nn/modules/container\.py|nn/parallel/|distributed/|_dynamo/|_functorch/|utils/checkpoint)|/accelerate/|peft/(peft_model|tuners/tuners_utils)\.py`)},
	{inLoss, regexp.MustCompile(`torch/nn/modules/loss\.py|transformers/loss/|torch/nn/functional\.py:\.(\w*_loss|\w*cross_entropy\w*|kl_div)$`)},
	{namedLoss, regexp.MustCompile(`Loss\.forward$|\.(\w*_loss|loss_?\w*|\w*cross_entropy\w*)$`)},
	{inUpcast, regexp.MustCompile(`\._?convert_to_fp32$`)},
	{inCache, regexp.MustCompile(`/(cache_utils|kv_?cache\w*)\.py:|:\w*K[Vv]_?Cache\w*\.`)},
	{inOptimizer, regexp.MustCompile(`torch/optim/`)},
	{makesState, regexp.MustCompile(`\.(_init_group|init_state|load_state_dict|__init__)$`)},
	{updatesWeights, regexp.MustCompile(`\._(multi_tensor|single_tensor|fused)_\w+$|clip_grad\.py|grad_scaler\.py`)},
	{loadsWeights, regexp.MustCompile(`torch/nn/modules/module\.py:\w*\.(_apply|load_state_dict)$|torch/nn/modules/.*\.__init__$|/modeling_\w+\.py:\w*\.__init__$|` +
		`\.(from_pretrained|set_module_tensor_to_device|get_peft_model|inject_adapter|load_adapter|distribute_tensor|initialize_parameters)$|core_model_loading\.py|torch/nn/utils/(parametrize|weight_norm)`)},
	{copiesWeights, regexp.MustCompile(`torch/nn/parameter\.py:\w*\.__deepcopy__$`)},
	{loadsFile, regexp.MustCompile(`torch/serialization\.py|/safetensors/`)},
	{warmsCache, regexp.MustCompile(`\.caching_allocator_warmup$`)},
	{inDDP, regexp.MustCompile(`torch/nn/parallel/distributed\.py:\w*\.(_ddp_init_helper|_pre_forward)$`)},
	{averages, regexp.MustCompile(`(swa_utils|[/_]ema\w*)\.py:|:\w*(EMA|Ema([A-Z\d]|\b)|MovingAverage)`)},
	{inFSDP, regexp.MustCompile(`torch/distributed/(_composable/)?fsdp/`)},
}

// frame is what one Python frame shows. name is its class, or failing that its place.
type frame struct {
	signs
	name string
}

func (c *Classifier) frame(id uint64) frame {
	known, found := c.frames[id]
	if found {
		return known
	}
	f := c.process.PythonFrames[id]
	text := f.File + ":" + f.Class + "." + f.Function
	known.name = cmp.Or(f.Class, fmt.Sprintf("%s:%d", path.Base(f.File), f.Line))
	for _, p := range patterns {
		if p.pattern.MatchString(text) {
			known.signs |= p.sign
		}
	}
	if known.has(inConstructor) && c.moduleClasses[classOf(f)] {
		known.signs |= loadsWeights
	}
	if known.has(inOptimizer) && f.Class == "" {
		known.name = strings.TrimSuffix(path.Base(f.File), ".py")
	}
	c.frames[id] = known
	return known
}

// findModules finds the classes whose forward method PyTorch has called.
func (c *Classifier) findModules() {
	frames, seen := c.process.PythonFrames, map[uint64]bool{}
	for key := range c.account.Sites {
		if key != ledger.TensorSite(key.Stack()) {
			continue
		}
		var inner uint64
		for id := range c.process.StackOf(key.Stack()).Python() {
			if !seen[inner] && frames[inner].Function == "forward" && c.callsModules(id) {
				seen[inner], c.moduleClasses[classOf(frames[inner])] = true, true
			}
			inner = id
		}
	}
}

// callsModules allows for the decorators that libraries put round a forward method.
func (c *Classifier) callsModules(id uint64) bool {
	file := c.process.PythonFrames[id].File
	return strings.Contains(file, "-packages/") || strings.Contains(file, "torch/nn/")
}

// classOf falls back on the whole file, where classes weren't recorded.
func classOf(f callsite.PythonFrame) string { return f.File + ":" + f.Class }

// origin is what a stack shows.
type origin struct {
	// all is from every frame, and inner from those within the innermost forward method, with that method's own.
	all, inner signs
	// module is the class that tells most, builder the outermost constructor's, and optimizer that of the step.
	module, builder, optimizer string
}

func (c *Classifier) origin(stack uint32) *origin {
	if known := c.origins[stack]; known != nil {
		return known
	}
	o := &origin{}
	var forwards, constructors []frame
	for id := range c.process.StackOf(stack).Python() {
		f := c.frame(id)
		if !o.all.has(inForward) {
			o.inner |= f.signs
		}
		o.all |= f.signs
		switch source := c.process.PythonFrames[id]; {
		case f.has(inWrapper):
		case f.has(inForward):
			forwards = append(forwards, f)
		case f.has(inConstructor):
			constructors, o.builder = append(constructors, f), f.name
		case source.Function == "step" && o.optimizer == "":
			o.optimizer = f.name
		}
	}
	if s := c.process.StackOf(stack); (!s.HasPython() || s.Library == callsite.Torch) && slices.ContainsFunc(c.names.Place(stack).Frames(), makesWorkspace) {
		o.inner |= inCuBLAS
	}
	o.module = cmp.Or(moduleOf(forwards), moduleOf(constructors))
	c.origins[stack] = o
	return o
}

func makesWorkspace(f callsite.Frame) bool {
	return strings.HasPrefix(f.Function, "at::cuda::") && (strings.Contains(f.Function, "Workspace") || strings.Contains(f.Function, "BlasHandle"))
}

// moduleOf takes frames innermost first. It names the innermost module that is more than a layer, such as LlamaMLP.
// If that is the whole model, which says nothing, it names the layer too.
func moduleOf(frames []frame) string {
	for i, f := range frames {
		switch {
		case f.has(inLayer):
		case i > 0 && i == len(frames)-1:
			return frames[0].name + " in " + f.name
		default:
			return f.name
		}
	}
	if len(frames) == 0 {
		return ""
	}
	return frames[len(frames)-1].name
}
