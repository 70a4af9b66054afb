package allocator

// Requests is all that one process asked of one device, in order.
type Requests struct {
	ops     []op
	sources []Source
	// slots is the most tensors that were live at once. settings has those that the program set as it ran.
	slots    int
	settings []string

	// Settings is what the run began with, or nil if that wasn't recorded.
	Settings *string
	// Tensors counts the requests to PyTorch's allocator, and Unsized those whose size before rounding isn't known.
	Tensors, Unsized int64
	// ReservedPeakBytes is the recorded one.
	ReservedPeakBytes int64
	// FractionBytes is the last limit that the program set itself, or 0.
	FractionBytes int64
	// Thinned is true if they start in the middle of the run.
	Thinned bool
	// Died is true if they end with one that the program didn't get past. Survived counts those that it did.
	Died     bool
	Survived int64

	// sized is empty unless stacks were kept.
	sized []sized
	// inOrder is true for a PyTorch that breaks ties by the order in which segments were made.
	inOrder bool
}

type op struct {
	bytes  int64
	slot   int32
	source uint16
	kind   opKind
}

type opKind uint8

// Unless it says otherwise, an op's bytes are a size.
const (
	opAllocate opKind = iota
	opFree
	opDefer       // a free, of a block that another stream still uses
	opComplete    // the end of that use
	opAttempt     // a request that failed, and that the program did without
	opEmptyCache  // bytes is a pool
	opReleasePool // likewise
	opSettings    // slot is an index
	opFraction
	opOutside // all that isn't the allocator's or the stack pool
	opCode    // the same, after a rise that no lease refuses
	opStack
	opNothing

	// These come before an allocation, and say what the recorded run did at it.
	opSegment // bytes is an address
	opRefusal
	opReserved
)
