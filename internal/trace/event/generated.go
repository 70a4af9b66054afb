// Code generated from internal/trace/event/schema. DO NOT EDIT.

package event

// The types of event.
const (
	Process     Type = 1  // starts a stream
	Module      Type = 2  // is a program or library that a stack runs through
	CallStack   Type = 3  // defines its header's stack
	Device      Type = 4  // describes a GPU
	Context     Type = 5  // is a new context
	ContextEnd  Type = 6  // ends a context, and its buffers
	Alloc       Type = 7  // is a new buffer
	Free        Type = 8  // frees a buffer, or drops a reference to one
	FreeFailed  Type = 9  // undoes that free
	Map         Type = 10 // maps a virtual-memory handle
	Unmap       Type = 11 // unmaps a range
	Retain      Type = 12 // adds a reference
	Call        Type = 13 // may have moved memory, and the next reading says how much
	Reading     Type = 14 // is the driver's own figure
	Neighbor    Type = 15 // is another process on the device of the next failure
	Failure     Type = 16 // is a call that failed
	Exit        Type = 17 // is the process's call to exit
	PythonFrame Type = 18 // defines a line of Python
	Tensor      Type = 19 // is made or freed by a framework's allocator
	Mark        Type = 20 // is an NVTX mark, or one end of a range
	Note        Type = 21 // is a warning for the user
	Guard       Type = 22 // gives the guard's settings
	Fault       Type = 23 // is what the guard caught. Its header's stack is the allocation's
	Commit      Type = 24 // is the first use of an OpenCL object
	Lease       Type = 25 // is the limit that `gpumem run --enforce` sets
	Segment     Type = 26 // is memory that PyTorch's allocator has just taken, once the program has used a private pool or a deferred free
	Release     Type = 27 // qualifies a tensor's free, and comes before it unless it completes it
	Settings    Type = 28 // gives the settings of PyTorch's allocator
	Fraction    Type = 29 // is the share of a device that PyTorch's allocator may take
	Autograd    Type = 30 // is the thread's state at the first tensor from its header's stack
	Share       Type = 31 // offers a buffer to other processes, through CUDA IPC
	EmptyCache  Type = 32 // asks PyTorch's allocator to give back its unused segments
	Precision   Type = 33 // follows PyTorch's first kernel, and its first of half precision
	Survey      Type = 34 // comes before the holders that `--holders` found at one moment
	Holder      Type = 35 // names what keeps a tensor alive
	Spill       Type = 36 // is the most that `--spill` lets the job take of the host's memory
	Earlier     Type = 37 // comes before and after the events for what the process already had when its recording began
	PoolLimit   Type = 38 // is the most that a framework's pool may take
	Rank        Type = 39 // is the process's place in a job, as its launcher's variables give it
	Attach      Type = 40 // says that the process was already running when its stream began
	Cell        Type = 41 // says which of a notebook's cells a file of Python is
)

// LastType is the latest that this version knows.
const LastType Type = 41

// Kind is the way in which a buffer was made.
type Kind uint8

// The values of Kind.
const (
	Linear       Kind = 1
	Pitched      Kind = 2
	Managed      Kind = 3
	Array        Kind = 4
	Async        Kind = 5
	Virtual      Kind = 6
	Graph        Kind = 7
	Pinned       Kind = 8
	Imported     Kind = 9
	Suballocated Kind = 10 // a tensor, which lies within another buffer
	Buffer       Kind = 11 // OpenCL's
	Image        Kind = 12 // OpenCL's
	SVM          Kind = 13 // OpenCL's
	Uncommitted  Kind = 14 // never recorded: an OpenCL buffer or image that no command has used yet
	Spilled      Kind = 15 // host memory, in place of what a device refused
)

// Cause is why a call may have moved memory. Of several at once, the largest is taken.
type Cause uint8

// The values of Cause.
const (
	CauseNone    Cause = 0
	CauseArray   Cause = 1
	CauseStream  Cause = 2
	CauseCode    Cause = 3
	CauseLaunch  Cause = 4
	CauseLimit   Cause = 5
	CauseContext Cause = 6
	CauseTensor  Cause = 7
	CauseGuard   Cause = 8
)

// API is the interface through which a device is used.
type API uint8

// The values of API.
const (
	APICUDA   API = 1
	APIOpenCL API = 2
	APIUnseen API = 3 // only an allocator's own records are known, as from a snapshot
)

// Allocator is a framework's pool, which takes segments from the driver and makes tensors in them.
type Allocator uint8

// The values of Allocator.
const (
	AllocatorNone    Allocator = 0
	AllocatorPyTorch Allocator = 1
	AllocatorJAX     Allocator = 2
	AllocatorCuPy    Allocator = 3
)

// MarkType is the part of an NVTX range that a mark stands for.
type MarkType uint8

// The values of MarkType.
const (
	MarkPoint MarkType = 0
	MarkBegin MarkType = 1
	MarkEnd   MarkType = 2
)

// FaultType is what the guard caught.
type FaultType uint8

// The values of FaultType.
const (
	FaultOverrun      FaultType = 1
	FaultUnderrun     FaultType = 2
	FaultDoubleFree   FaultType = 3
	FaultInteriorFree FaultType = 4
)

// ReleaseType is what was unusual about a tensor's free.
type ReleaseType uint8

// The values of ReleaseType.
const (
	ReleaseCollected ReleaseType = 1 // Python's collector made it
	ReleaseDeferred  ReleaseType = 2 // another stream still uses the block
	ReleaseCompleted ReleaseType = 3 // a deferred block can be used again
)

// Counter is a word of a stream's head file.
type Counter uint8

// The values of Counter.
const (
	CounterCommitted   Counter = 0
	CounterStopped     Counter = 1
	CounterLaunches    Counter = 2
	CounterToDevice    Counter = 3
	CounterToHost      Counter = 4
	CounterOtherCopies Counter = 5
)

// Status is a byte of the spool's status file.
type Status uint8

// The values of Status.
const (
	StatusInCommand Status = 0
	StatusInChild   Status = 1
	StatusDriver    Status = 2
	StatusLost      Status = 3
	StatusOtherUser Status = 4
	StatusAttached  Status = 5
	StatusDetached  Status = 6
)

const (
	// NoDevice stands for the device of host memory, or of a call made with no context.
	NoDevice = 255
	// MaxDevices bounds devices' numbers. CUDA's are its ordinals, and OpenCL's count down from the last.
	MaxDevices = 64
	// MaxZoneBytes is the largest red zone.
	MaxZoneBytes = 65536
	// HandleTemporaries is the low byte of the handle that stands for a compiled function's temporaries.
	HandleTemporaries = 1
	// HandleOverhead is the same for the rest of JAX's own peak.
	HandleOverhead = 3
	// SegmentBytes is the size of each of a stream's files.
	SegmentBytes = 1048576
	// HeadBytes is the size of a stream's head file.
	HeadBytes = 4096
	// TallyBytes is the size of the file that a job's agents share under --enforce.
	TallyBytes = 8192
)

// ProcessFields reads an event of the type Process.
type ProcessFields struct{ e *Event }

func (e *Event) Process() ProcessFields { return ProcessFields{e} }
func (f ProcessFields) PID() int64      { return f.e.count(0) }
func (f ProcessFields) Parent() int64   { return f.e.count(1) }

// ModuleFields reads an event of the type Module.
type ModuleFields struct{ e *Event }

func (e *Event) Module() ModuleFields   { return ModuleFields{e} }
func (f ModuleFields) Bias() uint64     { return f.e.word(0) }
func (f ModuleFields) Start() uint64    { return f.e.word(1) }
func (f ModuleFields) End() uint64      { return f.e.word(2) }
func (f ModuleFields) FileBytes() int64 { return f.e.count(3) }
func (f ModuleFields) Modified() int64  { return f.e.count(4) }

// CallStackFields reads an event of the type CallStack.
type CallStackFields struct{ e *Event }

func (e *Event) CallStack() CallStackFields   { return CallStackFields{e} }
func (f CallStackFields) NativeFrames() int64 { return f.e.count(0) }

// DeviceFields reads an event of the type Device.
type DeviceFields struct{ e *Event }

func (e *Event) Device() DeviceFields       { return DeviceFields{e} }
func (f DeviceFields) Device() uint64       { return f.e.word(0) }
func (f DeviceFields) Index() *int64        { return f.e.known(1) }
func (f DeviceFields) TotalBytes() *int64   { return f.e.known(2) }
func (f DeviceFields) Capability() int64    { return f.e.count(3) }
func (f DeviceFields) Threads() int64       { return f.e.count(4) }
func (f DeviceFields) ComputeUnits() *int64 { return f.e.known(5) }
func (f DeviceFields) Integrated() bool     { return f.e.count(6) != 0 }
func (f DeviceFields) API() API             { return orElse(f.e.word(7), f.impliedAPI()) }

// ContextFields reads an event of the type Context.
type ContextFields struct{ e *Event }

func (e *Event) Context() ContextFields    { return ContextFields{e} }
func (f ContextFields) Handle() uint64     { return f.e.word(0) }
func (f ContextFields) Device() uint64     { return f.e.word(1) }
func (f ContextFields) Earlier() bool      { return f.e.count(2) != 0 }
func (f ContextFields) StackLimit() *int64 { return f.e.known(3) }

// ContextEndFields reads an event of the type ContextEnd.
type ContextEndFields struct{ e *Event }

func (e *Event) ContextEnd() ContextEndFields { return ContextEndFields{e} }
func (f ContextEndFields) Handle() uint64     { return f.e.word(0) }

// AllocFields reads an event of the type Alloc.
type AllocFields struct{ e *Event }

func (e *Event) Alloc() AllocFields        { return AllocFields{e} }
func (f AllocFields) ID() uint64           { return f.e.word(0) }
func (f AllocFields) Bytes() int64         { return f.e.count(1) }
func (f AllocFields) Kind() Kind           { return Kind(f.e.word(2)) }
func (f AllocFields) Device() uint64       { return f.e.word(3) }
func (f AllocFields) Context() uint64      { return f.e.word(4) }
func (f AllocFields) Launches() int64      { return f.e.count(5) }
func (f AllocFields) FrontBytes() int64    { return f.e.count(6) }
func (f AllocFields) BackBytes() int64     { return f.e.count(7) }
func (f AllocFields) Allocator() Allocator { return orElse(f.e.word(8), AllocatorNone) }

// FreeFields reads an event of the type Free.
type FreeFields struct{ e *Event }

func (e *Event) Free() FreeFields    { return FreeFields{e} }
func (f FreeFields) ID() uint64      { return f.e.word(0) }
func (f FreeFields) Launches() int64 { return f.e.count(1) }
func (f FreeFields) Bytes() int64    { return f.e.count(2) }
func (f FreeFields) Device() uint64  { return f.e.word(3) }

// FreeFailedFields reads an event of the type FreeFailed.
type FreeFailedFields struct{ e *Event }

func (e *Event) FreeFailed() FreeFailedFields { return FreeFailedFields{e} }
func (f FreeFailedFields) ID() uint64         { return f.e.word(0) }

// MapFields reads an event of the type Map.
type MapFields struct{ e *Event }

func (e *Event) Map() MapFields     { return MapFields{e} }
func (f MapFields) Address() uint64 { return f.e.word(0) }
func (f MapFields) Bytes() int64    { return f.e.count(1) }
func (f MapFields) ID() uint64      { return f.e.word(2) }

// UnmapFields reads an event of the type Unmap.
type UnmapFields struct{ e *Event }

func (e *Event) Unmap() UnmapFields   { return UnmapFields{e} }
func (f UnmapFields) Address() uint64 { return f.e.word(0) }
func (f UnmapFields) Bytes() int64    { return f.e.count(1) }
func (f UnmapFields) Launches() int64 { return f.e.count(2) }

// RetainFields reads an event of the type Retain.
type RetainFields struct{ e *Event }

func (e *Event) Retain() RetainFields { return RetainFields{e} }
func (f RetainFields) ID() uint64     { return f.e.word(0) }

// CallFields reads an event of the type Call.
type CallFields struct{ e *Event }

func (e *Event) Call() CallFields       { return CallFields{e} }
func (f CallFields) Cause() Cause       { return Cause(f.e.word(0)) }
func (f CallFields) Context() uint64    { return f.e.word(1) }
func (f CallFields) Result() int        { return int(int32(f.e.word(2))) }
func (f CallFields) StackLimit() *int64 { return f.e.known(3) }
func (f CallFields) HeapLimit() int64   { return f.e.count(4) }
func (f CallFields) Launches() int64    { return f.e.count(5) }
func (f CallFields) KernelRuns() int64  { return f.e.count(6) }
func (f CallFields) Frame() *int64      { return f.e.known(7) }

// ReadingFields reads an event of the type Reading.
type ReadingFields struct{ e *Event }

func (e *Event) Reading() ReadingFields      { return ReadingFields{e} }
func (f ReadingFields) Device() uint64       { return f.e.word(0) }
func (f ReadingFields) ProcessBytes() *int64 { return f.e.known(1) }
func (f ReadingFields) PoolBytes() int64     { return f.e.count(2) }
func (f ReadingFields) FreeBytes() *int64    { return f.e.known(3) }

// NeighborFields reads an event of the type Neighbor.
type NeighborFields struct{ e *Event }

func (e *Event) Neighbor() NeighborFields { return NeighborFields{e} }
func (f NeighborFields) Device() uint64   { return f.e.word(0) }
func (f NeighborFields) PID() int64       { return f.e.count(1) }
func (f NeighborFields) Bytes() *int64    { return f.e.known(2) }

// FailureFields reads an event of the type Failure.
type FailureFields struct{ e *Event }

func (e *Event) Failure() FailureFields        { return FailureFields{e} }
func (f FailureFields) Result() int            { return int(int32(f.e.word(0))) }
func (f FailureFields) Device() uint64         { return f.e.word(1) }
func (f FailureFields) Cause() Cause           { return Cause(f.e.word(2)) }
func (f FailureFields) RequestedBytes() *int64 { return f.e.known(3) }
func (f FailureFields) FreeBytes() *int64      { return f.e.known(4) }
func (f FailureFields) Frame() *int64          { return f.e.known(5) }
func (f FailureFields) StackLimit() *int64     { return f.e.known(6) }
func (f FailureFields) Launches() int64        { return f.e.count(7) }
func (f FailureFields) Object() uint64         { return f.e.word(8) }
func (f FailureFields) LeaseFreeBytes() *int64 { return f.e.known(9) }

// ExitFields reads an event of the type Exit.
type ExitFields struct{ e *Event }

func (e *Event) Exit() ExitFields  { return ExitFields{e} }
func (f ExitFields) Status() int64 { return f.e.count(0) }

// PythonFrameFields reads an event of the type PythonFrame.
type PythonFrameFields struct{ e *Event }

func (e *Event) PythonFrame() PythonFrameFields { return PythonFrameFields{e} }
func (f PythonFrameFields) ID() uint64          { return f.e.word(0) }
func (f PythonFrameFields) Line() int64         { return f.e.count(1) }

// TensorFields reads an event of the type Tensor.
type TensorFields struct{ e *Event }

func (e *Event) Tensor() TensorFields         { return TensorFields{e} }
func (f TensorFields) Address() uint64        { return f.e.word(0) }
func (f TensorFields) Change() int64          { return int64(f.e.word(1)) }
func (f TensorFields) AllocatedBytes() int64  { return f.e.count(2) }
func (f TensorFields) ReservedBytes() int64   { return f.e.count(3) }
func (f TensorFields) Device() uint64         { return f.e.word(4) }
func (f TensorFields) Launches() int64        { return f.e.count(5) }
func (f TensorFields) Allocator() Allocator   { return orElse(f.e.word(6), AllocatorPyTorch) }
func (f TensorFields) RequestedBytes() *int64 { return f.e.known(7) }
func (f TensorFields) Stream() uint64         { return f.e.word(8) }
func (f TensorFields) Pool() int64            { return f.e.count(9) }

// MarkFields reads an event of the type Mark.
type MarkFields struct{ e *Event }

func (e *Event) Mark() MarkFields    { return MarkFields{e} }
func (f MarkFields) Type() MarkType  { return MarkType(f.e.word(0)) }
func (f MarkFields) Range() uint64   { return f.e.word(1) }
func (f MarkFields) Launches() int64 { return f.e.count(2) }

// GuardFields reads an event of the type Guard.
type GuardFields struct{ e *Event }

func (e *Event) Guard() GuardFields     { return GuardFields{e} }
func (f GuardFields) FrontBytes() int64 { return f.e.count(0) }
func (f GuardFields) BackBytes() int64  { return f.e.count(1) }
func (f GuardFields) EveryLaunch() bool { return f.e.count(2) != 0 }

// FaultFields reads an event of the type Fault.
type FaultFields struct{ e *Event }

func (e *Event) Fault() FaultFields       { return FaultFields{e} }
func (f FaultFields) Type() FaultType     { return FaultType(f.e.word(0)) }
func (f FaultFields) ID() uint64          { return f.e.word(1) }
func (f FaultFields) Bytes() int64        { return f.e.count(2) }
func (f FaultFields) Device() uint64      { return f.e.word(3) }
func (f FaultFields) Serial() uint64      { return f.e.word(4) }
func (f FaultFields) Site() int64         { return f.e.count(5) }
func (f FaultFields) Freed() int64        { return f.e.count(6) }
func (f FaultFields) FirstOffset() int64  { return int64(f.e.word(7)) }
func (f FaultFields) LastOffset() int64   { return int64(f.e.word(8)) }
func (f FaultFields) ChangedBytes() int64 { return f.e.count(9) }
func (f FaultFields) Launches() int64     { return f.e.count(10) }
func (f FaultFields) Kernels() int64      { return f.e.count(11) }

// CommitFields reads an event of the type Commit.
type CommitFields struct{ e *Event }

func (e *Event) Commit() CommitFields  { return CommitFields{e} }
func (f CommitFields) ID() uint64      { return f.e.word(0) }
func (f CommitFields) Device() uint64  { return f.e.word(1) }
func (f CommitFields) Launches() int64 { return f.e.count(2) }

// LeaseFields reads an event of the type Lease.
type LeaseFields struct{ e *Event }

func (e *Event) Lease() LeaseFields  { return LeaseFields{e} }
func (f LeaseFields) Device() uint64 { return f.e.word(0) }
func (f LeaseFields) Bytes() int64   { return f.e.count(1) }

// SegmentFields reads an event of the type Segment.
type SegmentFields struct{ e *Event }

func (e *Event) Segment() SegmentFields { return SegmentFields{e} }
func (f SegmentFields) Address() uint64 { return f.e.word(0) }
func (f SegmentFields) Bytes() int64    { return f.e.count(1) }
func (f SegmentFields) Device() uint64  { return f.e.word(2) }
func (f SegmentFields) Stream() uint64  { return f.e.word(3) }
func (f SegmentFields) Pool() int64     { return f.e.count(4) }

// ReleaseFields reads an event of the type Release.
type ReleaseFields struct{ e *Event }

func (e *Event) Release() ReleaseFields   { return ReleaseFields{e} }
func (f ReleaseFields) Address() uint64   { return f.e.word(0) }
func (f ReleaseFields) Type() ReleaseType { return ReleaseType(f.e.word(1)) }

// FractionFields reads an event of the type Fraction.
type FractionFields struct{ e *Event }

func (e *Event) Fraction() FractionFields  { return FractionFields{e} }
func (f FractionFields) Device() uint64    { return f.e.word(0) }
func (f FractionFields) Billionths() int64 { return f.e.count(1) }

// AutogradFields reads an event of the type Autograd.
type AutogradFields struct{ e *Event }

func (e *Event) Autograd() AutogradFields { return AutogradFields{e} }
func (f AutogradFields) GradMode() bool   { return f.e.count(0) != 0 }
func (f AutogradFields) Nodes() *int64    { return f.e.known(1) }

// ShareFields reads an event of the type Share.
type ShareFields struct{ e *Event }

func (e *Event) Share() ShareFields { return ShareFields{e} }
func (f ShareFields) ID() uint64    { return f.e.word(0) }

// EmptyCacheFields reads an event of the type EmptyCache.
type EmptyCacheFields struct{ e *Event }

func (e *Event) EmptyCache() EmptyCacheFields { return EmptyCacheFields{e} }
func (f EmptyCacheFields) Pool() int64        { return f.e.count(0) }

// PrecisionFields reads an event of the type Precision.
type PrecisionFields struct{ e *Event }

func (e *Event) Precision() PrecisionFields { return PrecisionFields{e} }
func (f PrecisionFields) Half() bool        { return f.e.count(0) != 0 }

// SurveyFields reads an event of the type Survey.
type SurveyFields struct{ e *Event }

func (e *Event) Survey() SurveyFields { return SurveyFields{e} }
func (f SurveyFields) Finished() bool { return f.e.count(0) != 0 }
func (f SurveyFields) Nanos() int64   { return f.e.count(1) }

// HolderFields reads an event of the type Holder.
type HolderFields struct{ e *Event }

func (e *Event) Holder() HolderFields    { return HolderFields{e} }
func (f HolderFields) Address() uint64   { return f.e.word(0) }
func (f HolderFields) GraphNodes() int64 { return f.e.count(1) }
func (f HolderFields) Cycle() bool       { return f.e.count(2) != 0 }

// SpillFields reads an event of the type Spill.
type SpillFields struct{ e *Event }

func (e *Event) Spill() SpillFields { return SpillFields{e} }
func (f SpillFields) Bytes() int64  { return f.e.count(0) }

// EarlierFields reads an event of the type Earlier.
type EarlierFields struct{ e *Event }

func (e *Event) Earlier() EarlierFields { return EarlierFields{e} }
func (f EarlierFields) Listed() bool    { return f.e.count(0) != 0 }

// PoolLimitFields reads an event of the type PoolLimit.
type PoolLimitFields struct{ e *Event }

func (e *Event) PoolLimit() PoolLimitFields    { return PoolLimitFields{e} }
func (f PoolLimitFields) Device() uint64       { return f.e.word(0) }
func (f PoolLimitFields) Allocator() Allocator { return Allocator(f.e.word(1)) }
func (f PoolLimitFields) Bytes() int64         { return f.e.count(2) }

// RankFields reads an event of the type Rank.
type RankFields struct{ e *Event }

func (e *Event) Rank() RankFields      { return RankFields{e} }
func (f RankFields) Rank() *int64      { return f.e.known(0) }
func (f RankFields) Ranks() *int64     { return f.e.known(1) }
func (f RankFields) LocalRanks() int64 { return f.e.count(2) }

// CellFields reads an event of the type Cell.
type CellFields struct{ e *Event }

func (e *Event) Cell() CellFields  { return CellFields{e} }
func (f CellFields) Number() int64 { return f.e.count(0) }
