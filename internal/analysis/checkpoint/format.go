package checkpoint

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// These types are version 1 of the format, and their fields' names are its keys. A field may be added, if its
// absence means what older files need it to. None may be renamed or removed. Where a field has a type of the
// ledger's, it is stored as the type here that has the same name: see codecs.

type process struct {
	PID, Parent      int
	Command          string
	Exit             *int
	Counters         counters
	Notes            []string
	Seq, Start, Time int64

	Modules      []callsite.Module
	Stacks       map[uint32]*callsite.Stack
	PythonFrames map[uint64]callsite.PythonFrame
	Accounts     map[int]*ledger.Account
	// Aliases gives one more than the ordinal of the account that a device's number shares.
	Aliases  map[int]int `json:"Twins,omitempty"`
	Contexts map[uint64]*ledger.Context
	Pending  []ledger.Call

	Buffers, Tensors map[uint64]*ledger.Buffer
	Mappings         map[uint64]ledger.Mapping
	Retained         []*ledger.Buffer
	RecentFrees      [256]*ledger.Buffer

	Failures        []*ledger.Failure
	Neighbors       []ledger.Neighbor
	Steps           []ledger.Step
	Progress        progress
	Marks           marks
	Objects         int64            `json:",omitzero"`
	Guard           *ledger.Guard    `json:",omitzero"`
	Flow            *tracker         `json:",omitzero"`
	Torch           ledger.Torch     `json:",omitzero"`
	Holders         ledger.Holders   `json:",omitzero"`
	Lifetimes       ledger.Lifetimes `json:",omitzero"`
	SpillLimitBytes int64            `json:",omitzero"`
	Earlier         ledger.Earlier   `json:",omitzero"`
	Placement       placement        `json:",omitzero"`
}

type placement struct {
	Host              string
	Rank              *int64
	Ranks, LocalRanks int64
}

type torch struct {
	Settings        *string
	Tracked         bool
	Retries, Shares int64
	Half            *bool `json:",omitzero"`
}

type counters struct{ Launches, ToDeviceBytes, ToHostBytes, OtherCopyBytes int64 }

type progress struct{ Launches, Marks, Frees, Allocations, FirstLaunches, WarmClock, BusyClock int64 }

type module struct {
	Path                string
	Bias, Start, End    uint64
	FileBytes, Modified int64
}

type stack struct {
	Native []location
	Python []uint64
	Owner  string
}

// owners are the values of stack.Owner.
var owners = map[callsite.Library]string{
	callsite.TorchAllocator: "PyTorch's allocator", callsite.Torch: "PyTorch", callsite.JAX: "JAX", callsite.CuPy: "CuPy",
	callsite.TensorFlow: "TensorFlow", callsite.CuBLAS: "cuBLAS", callsite.CuDNN: "cuDNN", callsite.NCCL: "NCCL", callsite.CuFFT: "cuFFT",
	callsite.CuSOLVER: "cuSOLVER", callsite.CuSPARSE: "cuSPARSE", callsite.CuRAND: "cuRAND", callsite.CUPTI: "CUPTI",
}

type location struct {
	Module  int
	Address uint64
}

type pythonFrame struct {
	File, Function string
	Line           int
	Class          string `json:",omitzero"`
}

type account struct {
	Ordinal                   int
	Device                    ledger.Device
	State                     ledger.Moment
	Read, HadContext          bool
	AsyncBytes, ReservedBytes int64
	EdgePages                 map[uint64]int32
	PackedBytes               int64                    `json:",omitzero"`
	Lag                       ledger.Lag               `json:",omitzero"`
	Zones                     ledger.Zones             `json:",omitzero"`
	Spill                     ledger.Spill             `json:",omitzero"`
	Allocators                []ledger.AllocatorTotals `json:",omitzero"`
	TensorTime, LastMade      int64                    `json:",omitzero"`
	LeaseBytes                *int64                   `json:",omitzero"`
	Fraction                  float64                  `json:",omitzero"`
	AttachBytes               int64                    `json:",omitzero"`
	ContextStack              uint32                   `json:",omitzero"`
	Launched                  bool                     `json:",omitzero"`
	LargestFrame              *int64                   `json:",omitzero"`
	Peak, TensorPeak          ledger.Moment
	Teardown                  *ledger.Moment
	SinceMark                 ledger.Moment
	Watched                   *ledger.Moment
	AtPhase                   *ledger.Moment `json:"-"`
	TensorsSinceMark          int64
	// Sites' keys are a stack's number times 256, plus a kind.
	Sites map[ledger.SiteKey]*ledger.Site
	Marks map[string]*ledger.MarkUse
}

type device struct {
	Index              *int64
	Name, UUID         string
	TotalBytes         *int64
	Capability         int
	Threads            int64
	OpenCL, Integrated bool `json:",omitzero"`
}

type hidden struct {
	Stack, Context, Code, Streams, Heap int64
	Guard                               int64 `json:",omitzero"`
}

type moment struct {
	Seq, Time, Buffers, Rounding, Pools int64
	hidden
	Unexplained                                  int64
	Measured                                     bool
	FreeBytes                                    *int64
	StackLimit, TensorBytes, TensorReservedBytes int64
	SpilledBytes, Earlier                        int64 `json:",omitzero"`
}

type lag struct{ TakenBytes, ReleasedBytes, Bytes int64 }

type spill struct{ Bytes, PeakBytes, Nanos, Since int64 }

type zones struct{ Guarded, Unguarded, CostBytes, BookedBytes int64 }

type allocatorTotals struct {
	AllocatedBytes, ReservedBytes int64
	LimitBytes                    int64 `json:",omitzero"`
	Seen                          bool  `json:",omitzero"`
}

type site struct {
	Allocator                                                          event.Allocator `json:",omitzero"`
	NextRise                                                           int64           `json:"-"`
	Count, Bytes, LiveCount, LiveBytes, AbandonedCount, AbandonedBytes int64
	FirstSeq, FirstClock, LastClock                                    int64
	FreedAtLaunch                                                      *int64 `json:",omitzero"`
	Rises                                                              []ledger.Rise
	Statement                                                          iterations.ID        `json:",omitzero"`
	Visit, VisitBytes                                                  int64                `json:",omitzero"`
	Survival                                                           *iterations.Survival `json:",omitzero"`
	Collected, Collections, CollectedAt, Outlasted                     int64                `json:",omitzero"`
}

type rise struct{ Clock, Bytes int64 }

type context struct {
	Device          int
	Born            int64
	Holds           hidden
	Limit           int64
	Extra           stackpool.Extra
	ArrayRounding   int64
	OpenCL, Earlier bool  `json:",omitzero"`
	EarlierStack    int64 `json:",omitzero"`
}

type call struct {
	Cause      event.Cause
	Context    uint64
	Failed     bool
	StackLimit *int64
	HeapLimit  int64
	Step       ledger.Step
}

type step struct {
	Kernel                            string
	Stack                             uint32
	Device                            int
	Seq, Bytes, Frame, Repeats, Round int64
	Asked                             bool `json:",omitzero"`
}

type buffer struct {
	ID, Address       uint64
	Bytes             int64
	Context           uint64 `json:",omitzero"`
	Born, Died, Time  int64
	Device            int
	Stack             uint32
	Kind              event.Kind
	Allocator         event.Allocator `json:",omitzero"`
	Shared, Collected bool            `json:",omitzero"`
	Lifetime          ledger.Lifetime `json:",omitzero"`
	SlackBytes        int32           `json:",omitzero"`
	Refs              int32
	Front, Back       int32          `json:",omitzero"`
	Object            *ledger.Object `json:",omitzero"`
	Stream            uint64         `json:",omitzero"`
	Pool              int64          `json:",omitzero"`
}

type object struct {
	Number     int64
	Kind       event.Kind
	Retains    int64               `json:",omitzero"`
	RetainedAt uint32              `json:",omitzero"`
	Earlier    []ledger.References `json:",omitzero"`
	Changed    int64               `json:",omitzero"`
}

type references struct {
	Until int64
	Count int32
}

type mapping struct {
	Handle uint64
	Bytes  int64
}

type failure struct {
	Call, Kernel                                 string
	Result                                       int
	Stack                                        uint32
	Count                                        int64
	Device                                       int
	Cause                                        event.Cause
	RequestedBytes, FreeBytes, Frame, StackLimit *int64
	Extra                                        int64
	Neighbors                                    []ledger.Neighbor
	Moment                                       ledger.Moment
	Launches, Allocations                        int64
	Retried                                      bool                `json:",omitzero"`
	Object                                       *ledger.Buffer      `json:",omitzero"`
	Numbers                                      []int64             `json:",omitzero"`
	LeaseFreeBytes                               *int64              `json:",omitzero"`
	Refused                                      bool                `json:",omitzero"`
	Position                                     iterations.Position `json:",omitzero"`
}

type neighbor struct {
	PID   int
	Name  string
	Bytes *int64
}

type marks struct {
	Open   []ledger.Range
	Loops  map[string]*ledger.Loop
	Counts map[string]int64
}

type openRange struct {
	ID      uint64
	Name    string
	Spans   []ledger.Span
	Watched bool `json:"-"`
}

type span struct {
	Device                                 int
	StartSeq, StartBytes, StartTensorBytes int64
	Highest                                ledger.Moment
	TensorPeakBytes                        int64
}

type loop struct {
	Count     int64
	FirstSeqs []int64
	LastSeq   int64
}

type markUse struct{ Count, FirstSeq, PeakBytes, TensorPeakBytes, NetBytes, NetTensorBytes int64 }

type guard struct {
	FrontBytes, BackBytes int64
	EveryLaunch           bool
	Faults                []*ledger.Fault
	Unlisted              int64
}

type fault struct {
	Type                   event.FaultType
	Count, Seq             int64
	ID                     uint64
	Bytes                  int64
	Device                 int
	Allocated, Site, Freed uint32
	First, Last, Changed   int64
	Written                string
	Launches, Kernels      int64
	Suspects               []string
	Tensor                 *ledger.Buffer `json:",omitzero"`
	Serial                 uint64
}
