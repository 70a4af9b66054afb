package main

// This is the one declaration of what the agent records. After changing it, run "make generate".
//
// Numbers and positions are stored in captures. So add events, values and fields only at the ends of their lists.

var enums = []enum{
	{"Kind", "is the way in which a buffer was made", "", 1, []value{
		{"Linear", ""}, {"Pitched", ""}, {"Managed", ""}, {"Array", ""}, {"Async", ""}, {"Virtual", ""}, {"Graph", ""}, {"Pinned", ""}, {"Imported", ""},
		{"Suballocated", "a tensor, which lies within another buffer"},
		{"Buffer", "OpenCL's"}, {"Image", "OpenCL's"}, {"SVM", "OpenCL's"},
		{"Uncommitted", "never recorded: an OpenCL buffer or image that no command has used yet"},
		{"Spilled", "host memory, in place of what a device refused"},
	}},
	{"Cause", "is why a call may have moved memory. Of several at once, the largest is taken", "Cause", 0, []value{
		{"None", ""}, {"Array", ""}, {"Stream", ""}, {"Code", ""}, {"Launch", ""}, {"Limit", ""}, {"Context", ""}, {"Tensor", ""}, {"Guard", ""},
	}},
	{"API", "is the interface through which a device is used", "API", 1, []value{
		{"CUDA", ""}, {"OpenCL", ""}, {"Unseen", "only an allocator's own records are known, as from a snapshot"},
	}},
	{"Allocator", "is a framework's pool, which takes segments from the driver and makes tensors in them", "Allocator", 0, []value{
		{"None", ""}, {"PyTorch", ""}, {"JAX", ""}, {"CuPy", ""},
	}},
	{"MarkType", "is the part of an NVTX range that a mark stands for", "Mark", 0, []value{{"Point", ""}, {"Begin", ""}, {"End", ""}}},
	{"FaultType", "is what the guard caught", "Fault", 1, []value{{"Overrun", ""}, {"Underrun", ""}, {"DoubleFree", ""}, {"InteriorFree", ""}}},
	{"ReleaseType", "is what was unusual about a tensor's free", "Release", 1, []value{
		{"Collected", "Python's collector made it"}, {"Deferred", "another stream still uses the block"}, {"Completed", "a deferred block can be used again"},
	}},
	{"Counter", "is a word of a stream's head file", "Counter", 0, []value{
		{"Committed", ""}, {"Stopped", ""}, {"Launches", ""}, {"ToDevice", ""}, {"ToHost", ""}, {"OtherCopies", ""},
	}},
	{"Status", "is a byte of the spool's status file", "Status", 0, []value{
		{"InCommand", ""}, {"InChild", ""}, {"Driver", ""}, {"Lost", ""}, {"OtherUser", ""}, {"Attached", ""}, {"Detached", ""},
	}},
}

var constants = []constant{
	{"NoDevice", 255, "stands for the device of host memory, or of a call made with no context"},
	{"MaxDevices", 64, "bounds devices' numbers. CUDA's are its ordinals, and OpenCL's count down from the last"},
	{"MaxZoneBytes", 1 << 16, "is the largest red zone"},
	{"HandleTemporaries", 1, "is the low byte of the handle that stands for a compiled function's temporaries"},
	{"HandleOverhead", 3, "is the same for the rest of JAX's own peak"},
	{"SegmentBytes", 1 << 20, "is the size of each of a stream's files"},
	{"HeadBytes", 4096, "is the size of a stream's head file"},
	{"TallyBytes", 8192, "is the size of the file that a job's agents share under --enforce"},
}

var (
	device   = field{"Device", word, ""}
	launches = field{"Launches", count, ""}
	id       = field{"ID", word, ""}
)

var events = []record{
	{"Process", "starts a stream", "the command line", []field{{"PID", count, ""}, {"Parent", count, ""}}},
	{"Module", "is a program or library that a stack runs through", "its path", []field{
		{"Bias", word, ""}, {"Start", word, ""}, {"End", word, ""}, {"FileBytes", count, ""}, {"Modified", count, "in Unix seconds"},
	}},
	{"CallStack", "defines its header's stack", "", []field{
		{"NativeFrames", count, "followed by that many addresses, and then by Python frames' ids, each innermost first"},
	}},
	{"Device", "describes a GPU", "name, UUID", []field{
		device, {"Index", optional, "NVML's"}, {"TotalBytes", optional, ""}, {"Capability", count, "times ten"}, {"Threads", count, "that can be resident"},
		{"ComputeUnits", optional, "OpenCL's"}, {"Integrated", flag, ""}, {"API", of("API", "f.impliedAPI()"), "if absent, OpenCL when compute units are known"},
	}},
	{"Context", "is a new context", "", []field{
		{"Handle", word, ""}, device, {"Earlier", flag, "it was there before gpumem attached, and may be told of again"}, {"StackLimit", optional, "of an earlier one"},
	}},
	{"ContextEnd", "ends a context, and its buffers", "", []field{{"Handle", word, ""}}},
	{"Alloc", "is a new buffer", "", []field{
		id, {"Bytes", count, ""}, {"Kind", of("Kind", ""), ""}, device, {"Context", word, ""}, launches,
		{"FrontBytes", count, "of its red zone"}, {"BackBytes", count, ""},
		{"Allocator", of("Allocator", "AllocatorNone"), "whose segment it is; if absent, its stack tells"},
	}},
	{"Free", "frees a buffer, or drops a reference to one", "", []field{id, launches, {"Bytes", count, "where gpumem attached, and may not know the buffer"}, {"Device", word, "likewise"}}},
	{"FreeFailed", "undoes that free", "", []field{id}},
	{"Map", "maps a virtual-memory handle", "", []field{{"Address", word, ""}, {"Bytes", count, ""}, id}},
	{"Unmap", "unmaps a range", "", []field{{"Address", word, ""}, {"Bytes", count, ""}, launches}},
	{"Retain", "adds a reference", "", []field{id}},
	{"Call", "may have moved memory, and the next reading says how much", "the kernel, if the stack limit rose", []field{
		{"Cause", of("Cause", ""), ""}, {"Context", word, ""}, {"Result", result, ""}, {"StackLimit", optional, ""}, {"HeapLimit", count, ""}, launches,
		{"KernelRuns", count, "how often the thread's last kernel had run"}, {"Frame", optional, "the launched kernel's"},
	}},
	{"Reading", "is the driver's own figure", "", []field{
		device, {"ProcessBytes", optional, ""}, {"PoolBytes", count, "reserved by the driver's pools"}, {"FreeBytes", optional, ""},
	}},
	{"Neighbor", "is another process on the device of the next failure", "its name", []field{device, {"PID", count, ""}, {"Bytes", optional, ""}}},
	{"Failure", "is a call that failed", "call, kernel", []field{
		{"Result", result, ""}, device, {"Cause", of("Cause", ""), ""}, {"RequestedBytes", optional, ""}, {"FreeBytes", optional, "before the call"},
		{"Frame", optional, ""}, {"StackLimit", optional, ""}, launches, {"Object", word, "the OpenCL object that it was to commit"},
		{"LeaseFreeBytes", optional, "what the job's lease had left"},
	}},
	{"Exit", "is the process's call to exit", "", []field{{"Status", count, ""}}},
	{"PythonFrame", "defines a line of Python", "file, function, and from Python 3.11 its qualified name if that differs", []field{id, {"Line", count, ""}}},
	{"Tensor", "is made or freed by a framework's allocator", "", []field{
		{"Address", word, "for JAX, a handle"}, {"Change", signed, ""}, {"AllocatedBytes", count, "the allocator's total"}, {"ReservedBytes", count, "likewise, for PyTorch"}, device, launches,
		{"Allocator", of("Allocator", "AllocatorPyTorch"), "if absent, PyTorch"},
		{"RequestedBytes", optional, "before rounding"}, {"Stream", word, "if absent beside a known request, the default"}, {"Pool", count, "a private one"},
	}},
	{"Mark", "is an NVTX mark, or one end of a range", "its name", []field{{"Type", of("MarkType", ""), ""}, {"Range", word, ""}, launches}},
	{"Note", "is a warning for the user", "the warning", nil},
	{"Guard", "gives the guard's settings", "", []field{{"FrontBytes", count, ""}, {"BackBytes", count, ""}, {"EveryLaunch", flag, ""}}},
	{"Fault", "is what the guard caught. Its header's stack is the allocation's", "the bytes in hex, with `..` for one unchanged; kernels' names, a line each, latest first", []field{
		{"Type", of("FaultType", ""), ""}, id, {"Bytes", count, ""}, device, {"Serial", word, "the buffer's"},
		{"Site", count, "the stack of the launch, or of the refused free"}, {"Freed", count, "the stack of the earlier free"},
		{"FirstOffset", signed, ""}, {"LastOffset", signed, ""}, {"ChangedBytes", count, ""}, {"Launches", count, "since it was clean"}, {"Kernels", count, "likewise"},
	}},
	{"Commit", "is the first use of an OpenCL object", "", []field{id, device, launches}},
	{"Lease", "is the limit that `gpumem run --enforce` sets", "", []field{device, {"Bytes", count, ""}}},
	{"Segment", "is memory that PyTorch's allocator has just taken, once the program has used a private pool or a deferred free", "", []field{
		{"Address", word, ""}, {"Bytes", count, ""}, device, {"Stream", word, ""}, {"Pool", count, "a private one"},
	}},
	{"Release", "qualifies a tensor's free, and comes before it unless it completes it", "", []field{{"Address", word, ""}, {"Type", of("ReleaseType", ""), ""}}},
	{"Settings", "gives the settings of PyTorch's allocator", "as in `PYTORCH_CUDA_ALLOC_CONF`", nil},
	{"Fraction", "is the share of a device that PyTorch's allocator may take", "", []field{device, {"Billionths", count, ""}}},
	{"Autograd", "is the thread's state at the first tensor from its header's stack", "", []field{
		{"GradMode", flag, ""}, {"Nodes", optional, "of a graph, made since the thread's last such event"},
	}},
	{"Share", "offers a buffer to other processes, through CUDA IPC", "", []field{id}},
	{"EmptyCache", "asks PyTorch's allocator to give back its unused segments", "", []field{{"Pool", count, "if only a private one's"}}},
	{"Precision", "follows PyTorch's first kernel, and its first of half precision", "", []field{{"Half", flag, ""}}},
	{"Survey", "comes before the holders that `--holders` found at one moment", "", []field{{"Finished", flag, "within its time"}, {"Nanos", count, "that it took"}}},
	{"Holder", "names what keeps a tensor alive", "the path, the tensor's type and shape", []field{
		{"Address", word, ""}, {"GraphNodes", count, "of autograd's graph, that it keeps too"}, {"Cycle", flag, "only Python's collector would free it"},
	}},
	{"Spill", "is the most that `--spill` lets the job take of the host's memory", "", []field{{"Bytes", count, ""}}},
	{"Earlier", "comes before and after the events for what the process already had when its recording began", "", []field{{"Listed", flag, "after them"}}},
	{"PoolLimit", "is the most that a framework's pool may take", "", []field{device, {"Allocator", of("Allocator", ""), ""}, {"Bytes", count, ""}}},
	{"Rank", "is the process's place in a job, as its launcher's variables give it", "its host's name", []field{{"Rank", optional, ""}, {"Ranks", optional, "in the job"}, {"LocalRanks", count, "on its host"}}},
	{"Attach", "says that the process was already running when its stream began", "", nil},
	{"Cell", "says which of a notebook's cells a file of Python is", "the file", []field{{"Number", count, ""}}},
}
