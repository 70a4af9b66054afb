package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/oomlog"
)

// Logged is a lack of memory that is known only from its message.
type Logged struct {
	oomlog.Message
	// Place is nil without a traceback.
	Place *callsite.Place
	Phase iterations.Phase
	Cause Cause
	// ShortBytes is how much more would have had to be free, or 0 if that isn't known.
	ShortBytes int64
	// OutsideBytes is the process's own, beyond a context. Unless Divided is true, OthersBytes includes that.
	OutsideBytes, OthersBytes int64
	Divided                   bool
	// Limited is true if the program's own limit had less room than the card.
	Limited bool
	// Alike are the log's other messages with the same cause.
	Alike []oomlog.Message
}

const (
	// contextBytes is about the most that a context takes, with its libraries' code.
	contextBytes = 3 * size.GiB / 2
	// largestCardBytes is more than any one GPU has.
	largestCardBytes = 300 * size.GiB
)

// FromLog returns a finding for each cause among some messages, in order.
func FromLog(messages []oomlog.Message) (found []Finding) {
	for _, m := range messages {
		e := &Logged{Message: m}
		e.locate()
		e.judge()
		if at := slices.IndexFunc(found, func(f Finding) bool { return f.Cause == e.Cause }); at >= 0 {
			first := found[at].Evidence.(*Logged)
			first.Alike = append(first.Alike, m)
			continue
		}
		found = append(found, Finding{Kind: KindOOM, Rank: m.Rank, Fatal: true, Cause: e.Cause, Place: e.Place, Bytes: m.RequestedBytes, Remedies: e.remedies(), Evidence: e})
	}
	return found
}

func (e *Logged) locate() {
	var frames []callsite.PythonFrame
	for _, f := range e.Frames {
		frames = append(frames, callsite.PythonFrame{File: strings.ReplaceAll(f.File, `\`, "/"), Function: f.Function, Line: f.Line})
	}
	e.Phase, e.Place = iterations.PhaseOf(frames), callsite.PlaceOf(frames)
}

func orZero(n *int64) int64 { return *cmp.Or(n, new(int64)) }

// ReservedBytes is all that the allocator held.
func (e *Logged) ReservedBytes() int64 {
	return orZero(e.AllocatedBytes) + orZero(e.CachedBytes) + orZero(e.PrivateBytes)
}

func (e *Logged) judge() {
	request, data := orZero(e.RequestedBytes), orZero(e.AllocatedBytes)
	if e.TotalBytes != nil && e.FreeBytes != nil && e.AllocatedBytes != nil {
		e.divide()
		e.ShortBytes = max(request-*e.FreeBytes, 1)
	}
	if allowed := e.AllowedBytes; allowed != nil && e.AllocatedBytes != nil && request+e.ReservedBytes()-*allowed >= max(e.ShortBytes, 1) {
		e.Limited, e.ShortBytes = true, request+e.ReservedBytes()-*allowed
	}
	worst := slices.MaxFunc(e.obstacles(), func(a, b obstacle) int { return cmp.Compare(a.bytes, b.bytes) })
	switch {
	case request > largestCardBytes || e.TotalBytes != nil && request > *e.TotalBytes-size.GiB/2:
		e.Cause = CauseSize
	case e.Limited && request > *e.AllowedBytes:
		e.Cause = CauseLimit
	case e.ShortBytes == 0 && e.Framework == oomlog.CuPy && data >= max(request, 4*size.GiB):
		e.Cause = CauseTensors
	case e.ShortBytes == 0 || !e.Limited && request+2*slackBytes < *e.FreeBytes: // the figures don't say why
	case worst.bytes >= max(e.ShortBytes, data/10):
		e.Cause = worst.cause
	case e.Limited && (e.FreeBytes == nil || request <= *e.FreeBytes):
		e.Cause = CauseLimit
	case e.OthersBytes > data:
		e.Cause = CauseOtherProcess
	default:
		e.Cause = CauseTensors
	}
}

// divide shares out what is neither free nor the allocator's.
func (e *Logged) divide() {
	own := e.OwnBytes
	if orZero(own) == 0 { // in a container, the process is listed under the host's number for it
		own = nil
		for _, p := range e.Processes {
			if p.Bytes >= e.ReservedBytes() && (own == nil || p.Bytes < *own) {
				own = &p.Bytes
			}
		}
	}
	used := *e.TotalBytes - *e.FreeBytes
	if own == nil {
		e.OthersBytes = max(used-e.ReservedBytes()-contextBytes, 0)
		return
	}
	e.Divided, e.OutsideBytes, e.OthersBytes = true, max(*own-e.ReservedBytes()-contextBytes, 0), max(used-*own, 0)
	if e.OthersBytes < 4*slackBytes { // rounding, and what the driver keeps
		e.OthersBytes = 0
	}
}

func (e *Logged) obstacles() []obstacle {
	all := []obstacle{{CauseFragmentation, orZero(e.CachedBytes)}, {CausePrivatePools, orZero(e.PrivateBytes)}}
	if e.Limited {
		return all // nothing else counts towards it
	}
	return append(all, obstacle{CauseOtherProcess, e.OthersBytes}, obstacle{CauseOutside, e.OutsideBytes})
}

func (e *Logged) remedies() (all []Remedy) {
	switch e.Cause {
	case "":
		return nil
	case CauseSize:
		return []Remedy{{Change: SmallerRequest, Place: e.Place, Basis: Estimated}}
	case CauseLimit:
		return []Remedy{{Change: map[bool]Change{true: RaiseFraction, false: LiftLimit}[e.Framework == oomlog.PyTorch], Basis: Estimated}}
	case CauseTensors:
		all = e.againstTensors()
	}
	changes := map[Cause]Change{CauseFragmentation: ExpandableSegments, CausePrivatePools: SharePool, CauseOtherProcess: WaitForOthers, CauseOutside: FreeBuffers}
	for _, o := range e.obstacles() {
		r := estimated(changes[o.cause], nil, o.bytes)
		if o.bytes < e.ShortBytes {
			r.Enough = new(false)
		}
		if o.cause == e.Cause {
			all = slices.Insert(all, 0, r)
		} else if o.bytes >= max(e.ShortBytes, 2*slackBytes) {
			all = append(all, r)
		}
	}
	return all
}

// againstTensors goes by the phase, since a message doesn't say what they were for.
func (e *Logged) againstTensors() (all []Remedy) {
	if e.Framework != oomlog.PyTorch {
		return []Remedy{{Change: FreeTensors, Basis: Estimated}}
	}
	changes, known := map[iterations.Phase][]Change{
		iterations.Loading:    {HalfWeights, SmallerWeights},
		iterations.Optimizer:  {FusedOptimizer, LeanerOptimizer},
		iterations.Backward:   {SmallerBatch, Checkpointing},
		iterations.Generation: {FewerSequences},
	}[e.Phase]
	if !known {
		changes = []Change{SmallerBatch}
	}
	for _, change := range changes {
		all = append(all, Remedy{Change: change, Amount: 2, Basis: Estimated})
	}
	return all
}
