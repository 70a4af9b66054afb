// Package cases lists real jobs and the right answers for them. The answers are model-labelled, from what each job does.
//
// The jobs are in testdata/jobs. The hardware suite runs them and applies the remedies. The tests here need no GPU:
// they check the same answers on captures from an H100 and an H200, in testdata/captures.
package cases

// Case is one job.
type Case struct {
	// Name is that of a function in File.py.
	File, Name string
	// Mem is what "gpumem run" asks for. With Enforce, the job is held to it.
	Mem     string
	Enforce bool
	// Iterations is 0 where there is no loop to find, and Any where that depends on when memory runs out.
	Iterations int64
	// Findings are all that there must be, in order.
	Findings []Finding
	// Note is part of one that there must be.
	Note string
	// Holder is part of the first finding's. A job that has one is traced with --holders.
	Holder string
	// Module is one of those at the tensors' peak.
	Module string
	Fixes  []Fix
}

// Any stands for a count that isn't checked.
const Any = -1

// Finding is what one must say. Each string is part of the real one.
type Finding struct {
	Kind, Cause, Message string
	BytesPerIteration    float64
	// Remedy is the first.
	Remedy string
}

// Fix is a way to apply a remedy, after which the job must finish with no finding of the first one's kind.
type Fix struct {
	// Remedy is part of its text, which the job's findings must have.
	Remedy string
	// Argument is for the job, AllocConf for PyTorch, and Mem for "gpumem run".
	Argument, AllocConf, Mem string
}

const mib = 1 << 20

var expandable = Fix{Remedy: "expandable_segments:True", AllocConf: "expandable_segments:True"}

func fix(remedy string) []Fix { return []Fix{{Remedy: remedy, Argument: "fix"}} }

func oom(cause, message, remedy string) Finding { return Finding{"oom", cause, message, 0, remedy} }

func growth(bytes float64, message, remedy string) Finding {
	return Finding{"growth", "", message, bytes, remedy}
}

func waste(message, remedy string) Finding { return Finding{"waste", "", message, 0, remedy} }

// All has the slowest first.
var All = []Case{
	{File: "roles", Name: "fused_kernels", Mem: "2GiB", Iterations: 3, Module: "the backward pass"},
	{File: "roles", Name: "autocast", Mem: "4GiB", Iterations: 3, Module: "the loss"},
	{File: "roles", Name: "accumulated", Mem: "3GiB", Iterations: 3, Module: "LlamaMLP"},
	{File: "roles", Name: "momentum", Mem: "2GiB", Iterations: 3, Module: "BasicBlock"},
	{File: "roles", Name: "checkpointed", Mem: "3GiB", Iterations: 3, Module: "Adam"},
	{File: "roles", Name: "adapters", Mem: "2GiB", Iterations: 3, Module: "LlamaAttention"},
	{File: "roles", Name: "lightning_module", Mem: "2GiB", Iterations: 4, Module: "RMSprop"},
	{File: "roles", Name: "buckets", Mem: "2GiB", Iterations: 3, Module: "DDP's buckets"},
	{File: "roles", Name: "bucket_views", Mem: "2GiB", Iterations: 3, Module: "DDP's buckets"},
	{File: "roles", Name: "sharded", Mem: "3GiB", Iterations: 3, Module: "FSDP's buffers"},
	{File: "roles", Name: "flat_shards", Mem: "3GiB", Iterations: 3, Module: "FSDP's buffers"},
	{File: "roles", Name: "pretrained", Mem: "2GiB", Iterations: Any, Module: "LlamaMLP"},
	{File: "roles", Name: "static_cache", Mem: "2GiB", Iterations: Any, Module: "LlamaMLP"},

	{File: "training", Name: "compiled", Mem: "2GiB", Iterations: 30},
	{File: "training", Name: "convnet", Mem: "2GiB", Iterations: 14},
	{File: "training", Name: "gpt2", Mem: "4GiB", Iterations: 4},
	{File: "training", Name: "gpt2_keeps_logits", Holder: "kept in gpt2()", Mem: "6GiB", Iterations: 10, Findings: []Finding{growth(2*512*50257*4, "from gpt2 (", "Stop keeping")}},
	{File: "training", Name: "lightning", Mem: "1GiB", Iterations: 30},
	{File: "training", Name: "lora", Mem: "2GiB", Iterations: 8},
	{
		File: "training", Name: "large_batch", Mem: "9GiB", Enforce: true, Iterations: 2,
		Findings: []Finding{oom("tensors", "in step 2's forward pass", "Cut the batch to half")},
		Fixes:    append(fix("Cut the batch to half"), Fix{Remedy: "gradient checkpointing", Argument: "checkpointing"}),
	},
	{
		File: "training", Name: "gathered_logits", Mem: "3GiB", Enforce: true, Iterations: 2, Fixes: fix("eval_accumulation_steps"),
		Findings: []Finding{oom("tensors", "of evaluation", "eval_accumulation_steps"), growth(2*512*32000*4, "a batch of evaluation", "eval_accumulation_steps")},
	},
	{File: "training", Name: "varying_lengths", Mem: "11GiB", Enforce: true, Iterations: 20},

	{
		File: "inference", Name: "full_cache", Mem: "2560MiB", Enforce: true, Iterations: Any, Fixes: fix("or their length, to half"),
		Findings: []Finding{oom("tensors", "is the KV cache", "Cut the sequences")},
	},
	{File: "inference", Name: "remade_cache", Mem: "2GiB", Iterations: 100},
	{
		File: "inference", Name: "remade_large_cache", Mem: "6GiB", Iterations: 70, Findings: []Finding{waste("The KV cache is made anew", "expandable_segments:True")},
		Fixes: []Fix{expandable, {Remedy: `cache_implementation="static"`, Argument: "static"}},
	},
	{
		File: "inference", Name: "longer_batches", Mem: "6GiB", Enforce: true, Iterations: Any, Note: "its batches get longer", Fixes: []Fix{expandable},
		Findings: []Finding{oom("fragmentation", "gpumem's own", "expandable_segments:True")},
	},
	{
		File: "inference", Name: "with_gradients", Mem: "2GiB", Iterations: 20, Fixes: fix("no_grad"),
		Findings: []Finding{waste("a backward pass that never came", "no_grad")},
	},
	{File: "inference", Name: "deleted_model", Mem: "3GiB", Findings: []Finding{waste("2.00 GiB is PyTorch's cache", "empty_cache")}, Fixes: fix("empty_cache")},
	{File: "inference", Name: "retried", Mem: "5GiB", Enforce: true, Note: "was refused 1 time"},

	{File: "keeping", Name: "running_sum", Mem: "1GiB", Iterations: 60},
	{File: "keeping", Name: "losses", Mem: "1GiB", Iterations: 100},
	{File: "keeping", Name: "bounded", Mem: "2GiB", Iterations: 60},
	{File: "keeping", Name: "hooked", Holder: "outputs", Mem: "2GiB", Iterations: 40, Findings: []Finding{growth(16*mib, "from step (", "Stop keeping")}, Fixes: fix(".cpu()")},
	{
		File: "keeping", Name: "concatenated", Mem: "8GiB", Iterations: 40,
		Findings: []Finding{growth(8*mib, "from concatenated (", "Stop keeping"), waste("are larger in each iteration", "expandable_segments:True")},
	},
	{
		File: "keeping", Name: "scored_with_gradients", Holder: "the autograd graph of total", Mem: "2GiB", Iterations: 60, Fixes: fix("no_grad"),
		Findings: []Finding{growth(40*mib, "a batch of evaluation", "no_grad"), waste("a backward pass that never came", "no_grad")},
	},
	{File: "keeping", Name: "cyclic", Holder: "Sample.features, in a reference cycle", Mem: "2GiB", Iterations: 300, Findings: []Finding{waste("Python's collector", "reference cycle")}, Fixes: fix("reference cycle")},

	{
		File: "keeping", Name: "kept_errors", Holder: "in the traceback of errors", Mem: "2GiB", Iterations: 40,
		Findings: []Finding{growth(8*mib, "from examples (", "Stop keeping")},
	},

	{File: "keepers", Name: "new_streams", Mem: "2GiB", Iterations: 24, Findings: []Finding{growth(32*mib, "cuBLAS's workspaces", "Reuse")}, Fixes: fix("Reuse")},
	{File: "keepers", Name: "new_plans", Mem: "1GiB", Iterations: 100, Findings: []Finding{growth(0, "cuFFT's plans", "max_size")}, Fixes: fix("max_size = 16")},
	{File: "keepers", Name: "unopened_handles", Mem: "2GiB", Findings: []Finding{growth(64*mib, "CUDA IPC", "Share one tensor")}, Fixes: fix("Share one tensor")},
	{File: "keepers", Name: "unmapped_pool", Mem: "3GiB", Note: "2.00 GiB of them had no pages"},

	{File: "causes", Name: "pieces", Mem: "3GiB", Findings: []Finding{oom("fragmentation", "largest free block was 64 MiB", "expandable")}, Fixes: []Fix{expandable}},
	{
		File: "causes", Name: "starved_collective", Mem: "4GiB", Enforce: true, Fixes: fix("empty_cache"),
		Findings: []Finding{oom("cache", "at starved_collective", "empty_cache")},
	},
	{
		File: "causes", Name: "graph_pools", Mem: "4GiB", Enforce: true, Iterations: 6, Fixes: fix("graph_pool_handle"),
		Findings: []Finding{oom("private-pools", "CUDA graphs", "graph_pool_handle")},
	},
	{
		File: "causes", Name: "foreign_buffer", Mem: "4GiB", Enforce: true, Findings: []Finding{oom("outside", "2.00 GiB was from foreign_buffer", "Free the buffers")},
		Fixes: append(fix("Free the buffers"), Fix{Remedy: "needs more than 4.6", Mem: "4.7GiB"}),
	},
	{File: "causes", Name: "small_fraction", Mem: "3GiB", Findings: []Finding{oom("limit", "held PyTorch to", "Raise the fraction")}, Fixes: fix("Raise the fraction")},
	{File: "causes", Name: "wrong_shape", Mem: "1GiB", Findings: []Finding{oom("size", "596.05 GiB", "Check the size")}, Fixes: fix("Check the size")},
	{
		File: "causes", Name: "raised_stack", Mem: "4GiB", Enforce: true, Fixes: fix("to 1,024 bytes"),
		Findings: []Finding{oom("stack", "8,192 bytes for each thread", "Lower the stack limit that raised_stack")},
	},
	{File: "causes", Name: "unneeded_stack", Mem: "3GiB", Findings: []Finding{waste("to 8,192 bytes", "Lower the stack limit")}, Fixes: fix("to 1,024 bytes")},

	{File: "lookalikes", Name: "size_sweep", Mem: "2GiB", Iterations: 12},
	{File: "lookalikes", Name: "saliency", Mem: "2GiB", Iterations: 6},
	{File: "lookalikes", Name: "unfreezing", Mem: "1GiB", Iterations: 32},
	{File: "lookalikes", Name: "warmed_up_leak", Mem: "1GiB", Iterations: 23, Findings: []Finding{growth(8*mib, "from rows", "Stop keeping")}},
	{File: "lookalikes", Name: "collected_owner", Mem: "1GiB", Iterations: 20, Findings: []Finding{growth(8*mib, "from rows", "Stop keeping")}},
	{File: "lookalikes", Name: "kept_denoisings", Mem: "1GiB", Iterations: 12, Findings: []Finding{growth(8*mib, "from kept_denoisings", "Stop keeping")}},
	{File: "lookalikes", Name: "kept_caches", Mem: "1GiB", Iterations: 10, Findings: []Finding{growth(2*mib, "a request", "Stop keeping")}},
	{File: "lookalikes", Name: "first_batch_scored", Mem: "3GiB", Enforce: true, Iterations: 3, Findings: []Finding{oom("tensors", "in a forward pass", "no_grad")}, Fixes: fix("no_grad")},

	{File: "architectures", Name: "unrolled_gru", Mem: "3GiB", Iterations: 6},
	{File: "architectures", Name: "gan_keeps_samples", Mem: "2GiB", Iterations: 25, Findings: []Finding{growth(12*mib, "from gan_keeps_samples", "Stop keeping")}},
	{File: "architectures", Name: "replayed_q_learning", Mem: "1GiB", Iterations: 70},
	{File: "architectures", Name: "graphs_of_any_size", Mem: "2GiB", Iterations: 25},
	{File: "architectures", Name: "accumulating_vit", Mem: "2GiB", Iterations: 6},
	{File: "architectures", Name: "translator_keeps_encodings", Mem: "2GiB", Iterations: 10, Findings: []Finding{growth(16*mib, "from translator", "Stop keeping")}},
	{
		File: "architectures", Name: "sampled_with_gradients", Mem: "5GiB", Enforce: true, Iterations: Any, Note: "workspace for cuDNN", Fixes: fix("no_grad"),
		Findings: []Finding{oom("tensors", "had built up", "no_grad"), growth(99*mib, "activations", "no_grad")},
	},
	{
		File: "architectures", Name: "large_embedding", Mem: "5GiB", Enforce: true, Iterations: 1,
		Findings: []Finding{oom("tensors", "in step 1's optimizer step", "fused=True")},
		Fixes:    append(fix("fused=True"), Fix{Remedy: "Adafactor", Argument: "adafactor"}),
	},
}

// CrowdedOut needs another process to fill the card, so it runs alone.
var CrowdedOut = Case{File: "causes", Name: "crowded_out", Findings: []Finding{oom("other-process", "Others held", `"gpumem run"`)}}

// Arrays are the jobs in arrays.py, whose names give its arguments. JAX's pool rounds each 16 MiB that is kept up to 20.
var Arrays = []Case{
	{Name: "jax-healthy", Iterations: Any},
	{Name: "jax-leak", Iterations: Any, Findings: []Finding{growth(20*mib, "from in_jax (", "Stop keeping")}},
	{Name: "cupy-healthy", Iterations: Any},
	{Name: "cupy-leak", Iterations: Any, Findings: []Finding{growth(16*mib, "from step (", "Stop keeping")}},
}
