package allocator

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Collector is a ledger.Observer that gathers each account's requests.
type Collector struct {
	// KeepStacks is for NewTrend.
	KeepStacks bool
	processes  map[*ledger.Process]*collected
	// latest spares most events a look in the map.
	latest *collected
}

type collected struct {
	process  *ledger.Process
	devices  []*gatherer
	settings *string
}

// gatherer builds one account's Requests.
type gatherer struct {
	Requests
	account *ledger.Account
	// live and deferred give tensors' slots by address.
	live, deferred map[uint64]int32
	freeSlots      []int32
	sourceNumbers  map[Source]uint16
	source         uint16
	// segments are the driver's buffers that the allocator has, with their sizes.
	segments                                map[*ledger.Buffer]int64
	segmentBytes, outside, stack, allocated int64
	reserved                                int64
	// These are true from such an event until the next tensor is made.
	refused, emptied bool
	// deferring is the address whose free is next, and is deferred.
	deferring uint64
	// failures has the number of ops up to each.
	failures map[int64]int
}

// Watch returns what to replay a capture with.
func (c *Collector) Watch() ledger.Watch { return ledger.Watch{Observer: c, SkipTensors: true} }

func (c *Collector) of(p *ledger.Process) *collected {
	if c.latest != nil && c.latest.process == p {
		return c.latest
	}
	if c.processes == nil {
		c.processes = map[*ledger.Process]*collected{}
	}
	if c.processes[p] == nil {
		c.processes[p] = &collected{process: p, settings: p.Torch.Settings}
	}
	c.latest = c.processes[p]
	if len(c.latest.devices) == 0 {
		c.latest.addDevices()
	}
	return c.latest
}

// addDevices starts from what is there, because a thinned capture begins with some tensors.
func (c *collected) addDevices() {
	p := c.process
	for _, a := range p.Devices() {
		if c.on(uint64(a.Ordinal)) != nil {
			continue
		}
		g := &gatherer{
			account: a, live: map[uint64]int32{}, deferred: map[uint64]int32{}, sourceNumbers: map[Source]uint16{},
			segments: map[*ledger.Buffer]int64{}, failures: map[int64]int{},
		}
		g.Settings, g.Thinned, c.devices = c.settings, a.State.TensorReservedBytes > 0, append(c.devices, g)
		g.sourceOf(Source{})
		g.setFraction()
		live := p.At(a, p.Now(a))
		slices.SortFunc(live, func(a, b *ledger.Buffer) int { return cmp.Compare(a.Born, b.Born) })
		for _, b := range live {
			g.claim(b)
		}
		g.noteOutside()
		for _, b := range live {
			if b.IsTensor() && b.Allocator == event.AllocatorPyTorch {
				g.allocate(b.Address, b.RequestedBytes(), Source{Stream: b.Stream})
			}
		}
	}
}

func (c *collected) on(device uint64) *gatherer {
	for _, g := range c.devices {
		if uint64(g.account.Ordinal) == device {
			return g
		}
	}
	return nil
}

// Applied turns an event into ops.
func (c *Collector) Applied(p *ledger.Process, e event.Event) {
	process := c.of(p)
	if e.Type == event.Tensor {
		if g := process.on(e.Tensor().Device()); g != nil && e.Tensor().Allocator() == event.AllocatorPyTorch {
			g.tensor(p, e.Tensor())
			if last := len(g.ops) - 1; c.KeepStacks && e.Tensor().Change() > 0 {
				g.sized = append(g.sized, sized{number: e.Stack, bytes: g.ops[last].bytes, op: last})
			}
		}
		return
	}
	if e.Type == event.Device || e.Type == event.Context {
		process.addDevices()
	}
	if e.Type == event.Settings && !slices.ContainsFunc(process.devices, func(g *gatherer) bool { return g.Tensors > 0 }) {
		process.settings = p.Torch.Settings
	}
	for _, g := range process.devices {
		g.apply(p, &e)
	}
}

func (g *gatherer) add(kind opKind, bytes int64) { g.ops = append(g.ops, op{kind: kind, bytes: bytes}) }

func (g *gatherer) apply(p *ledger.Process, e *event.Event) {
	switch e.Type {
	case event.Alloc:
		g.claim(p.Buffers[e.Alloc().ID()])
	case event.Segment:
		g.claim(p.Buffers[e.Segment().Address()])
	case event.Release:
		g.release(e.Release())
	case event.EmptyCache:
		g.add(opEmptyCache, e.EmptyCache().Pool())
		g.emptied = true
	case event.Settings:
		if g.Tensors == 0 {
			g.Settings = p.Torch.Settings
		} else {
			g.ops, g.settings = append(g.ops, op{kind: opSettings, slot: int32(len(g.settings))}), append(g.settings, *p.Torch.Settings)
		}
	case event.Fraction:
		g.setFraction()
	case event.Failure:
		g.failure(p)
	}
	g.noteOutside()
}

// setFraction keeps the limit in bytes, because programs often work their fraction out from a size.
func (g *gatherer) setFraction() {
	a, bytes := g.account, int64(0)
	if total := cmp.Or(a.LeaseBytes, a.Device.TotalBytes); total != nil && a.Fraction < 1 {
		bytes = int64(a.Fraction * float64(*total))
	}
	if bytes != g.FractionBytes {
		g.FractionBytes = bytes
		g.add(opFraction, bytes)
	}
}

func (g *gatherer) claim(b *ledger.Buffer) {
	if b == nil || b.Device != g.account.Ordinal || !b.IsSegment() || b.Allocator != event.AllocatorPyTorch || g.segments[b] != 0 {
		return
	}
	g.segments[b], g.segmentBytes = b.Bytes, g.segmentBytes+b.Bytes
	g.add(opSegment, int64(b.Address))
}

// Freed finds where the cache was emptied, in captures that don't say, and when a private pool was given up.
func (c *Collector) Freed(p *ledger.Process, b *ledger.Buffer) {
	g := c.of(p).on(uint64(b.Device))
	if g == nil || g.segments[b] == 0 {
		return
	}
	g.segmentBytes -= g.segments[b]
	delete(g.segments, b)
	if b.Pool != 0 {
		g.add(opReleasePool, b.Pool)
	}
	asked := !g.refused && g.FractionBytes == 0 && g.RecordedSettings().Fraction == 0
	if asked && !g.emptied || g.emptied && b.Pool != 0 {
		g.add(opEmptyCache, 0)
		g.emptied = true
	}
}

func (g *gatherer) noteOutside() {
	const smallRise = 32 * size.MiB
	lines, spilled := &g.account.State.Lines, g.account.Spill.Bytes
	if lines.Stack != g.stack {
		g.stack = lines.Stack
		g.add(opStack, g.stack)
	}
	outside, allocated := max(lines.Total()+spilled-lines.Guard-lines.Stack-g.segmentBytes, 0), lines.Buffers+spilled+lines.Pools-g.segmentBytes
	switch last := len(g.ops) - 1; {
	case outside == g.outside:
	case g.Tensors > 0 && allocated <= g.allocated && outside-g.outside <= smallRise:
		g.add(opCode, outside)
	case last >= 0 && g.ops[last].kind == opOutside && outside > g.outside:
		g.ops[last].bytes = outside
	default:
		g.add(opOutside, outside)
	}
	g.outside, g.allocated = outside, allocated
}

func (g *gatherer) sourceOf(s Source) uint16 {
	if len(g.sources) > 0 && g.sources[g.source] == s {
		return g.source
	}
	number, known := g.sourceNumbers[s]
	if !known && len(g.sources) <= math.MaxUint16 {
		number, g.sources = uint16(len(g.sources)), append(g.sources, s)
		g.sourceNumbers[s] = number
	}
	g.source = number
	return number
}

func (g *gatherer) tensor(p *ledger.Process, t event.TensorFields) {
	address := t.Address()
	g.free(address)
	if t.Change() > 0 && g.refused { // the ledger forgets refusals only if it sees the tensor
		p.ForgetRefusals(g.account)
	}
	if reserved := t.ReservedBytes(); t.Change() >= 0 && reserved != g.reserved {
		g.reserved, g.ReservedPeakBytes = reserved, max(g.ReservedPeakBytes, reserved)
		g.add(opReserved, reserved)
	}
	if t.Change() <= 0 {
		return
	}
	bytes, source := t.Change(), Source{Pool: t.Pool()}
	if requested := t.RequestedBytes(); requested != nil {
		bytes = *requested
	} else {
		g.Unsized++
	}
	if t.Stream() != event.Unknown {
		source.Stream = t.Stream()
	}
	g.allocate(address, bytes, source)
}

func (g *gatherer) allocate(address uint64, bytes int64, source Source) {
	slot := int32(g.slots)
	if last := len(g.freeSlots) - 1; last >= 0 {
		slot, g.freeSlots = g.freeSlots[last], g.freeSlots[:last]
	} else {
		g.slots++
	}
	g.live[address], g.refused, g.emptied = slot, false, false
	g.Tensors++
	g.ops = append(g.ops, op{min(bytes, event.MaxCount), slot, g.sourceOf(source), opAllocate})
}

func (g *gatherer) free(address uint64) {
	slot, live := g.live[address]
	if !live {
		return
	}
	delete(g.live, address)
	if address == g.deferring {
		g.ops, g.deferred[address], g.deferring = append(g.ops, op{kind: opDefer, slot: slot}), slot, 0
	} else {
		g.ops, g.freeSlots = append(g.ops, op{kind: opFree, slot: slot}), append(g.freeSlots, slot)
	}
}

func (g *gatherer) release(e event.ReleaseFields) {
	slot, waiting := g.deferred[e.Address()]
	switch {
	case e.Type() == event.ReleaseDeferred:
		g.deferring = e.Address()
	case e.Type() == event.ReleaseCompleted && waiting:
		delete(g.deferred, e.Address())
		g.ops, g.freeSlots = append(g.ops, op{kind: opComplete, slot: slot}), append(g.freeSlots, slot)
	}
}

func (g *gatherer) failure(p *ledger.Process) {
	f := p.Failures[len(p.Failures)-1]
	switch {
	case !f.OutOfMemory() || f.Device != g.account.Ordinal:
		return
	case f.IsRefusal(&p.Table):
		g.add(opRefusal, 0)
		g.refused = true
	case f.Cause == event.CauseTensor && f.RequestedBytes != nil && f.Call != "JAX":
		g.ops = append(g.ops, op{*f.RequestedBytes, 0, g.source, opAttempt})
		g.Survived++
	default:
		g.Survived++
	}
	g.failures[f.Moment.Seq] = len(g.ops)
}

// Finish returns an account's requests. fatal is the failure that its process didn't get past, or nil.
func (c *Collector) Finish(p *ledger.Process, a *ledger.Account, fatal *ledger.Failure) *Requests {
	process := c.of(p)
	process.addDevices()
	g := process.on(uint64(a.Ordinal))
	if fatal != nil {
		g.endWith(fatal)
	}
	if g.Tensors == 0 {
		g.buffersAlone(p, fatal)
	}
	g.Thinned = g.Thinned || p.BeganLate() && g.Tensors > 0
	g.nameStacks(&p.Table)
	return &g.Requests
}

// endWith makes a failed request the last, and one that must succeed.
func (g *gatherer) endWith(f *ledger.Failure) {
	end, seen := g.failures[f.Moment.Seq]
	g.Died, g.Survived = true, max(g.Survived-f.Count, 0)
	if !seen {
		return
	}
	g.ops, g.sized = g.ops[:end], slices.DeleteFunc(g.sized, func(s sized) bool { return s.op >= end })
	if f.Cause == event.CauseTensor && f.RequestedBytes != nil && f.Call != "JAX" {
		g.ops[end-1].kind, g.ops[end-1].slot = opAllocate, int32(g.slots)
		g.slots++
		g.Tensors++
		g.sized = append(g.sized, sized{number: f.Stack, bytes: *f.RequestedBytes, op: end - 1})
		return
	}
	var outside int64
	for _, o := range g.ops {
		if o.kind == opOutside || o.kind == opCode {
			outside = o.bytes
		}
	}
	g.addFailed(f, outside)
}

func (g *gatherer) addFailed(f *ledger.Failure, outside int64) {
	if f.Frame != nil && f.StackLimit != nil && *f.Frame > *f.StackLimit {
		g.add(opStack, stackpool.Bytes(*f.Frame, max(stackpool.Extra(f.Extra), stackpool.Plain), g.account.Device.Threads))
	} else if f.RequestedBytes != nil {
		g.add(opOutside, outside+roundUp(*f.RequestedBytes, stackpool.PageBytes))
		g.sized = append(g.sized, sized{number: f.Stack, bytes: *f.RequestedBytes, op: len(g.ops) - 1})
	}
}

// buffersAlone is for a program with no tensors to replay, which needs what it took. The ledger's peak holds for
// a thinned capture too, and counts an allocator's segments like any other buffers.
func (g *gatherer) buffersAlone(p *ledger.Process, fatal *ledger.Failure) {
	at := func(m ledger.Moment) int64 {
		outside := m.Total() - m.Guard - m.Stack
		g.add(opOutside, 0)
		g.add(opStack, m.Stack)
		g.add(opOutside, outside)
		return outside
	}
	g.Thinned = false
	if g.account.Spill.PeakBytes == 0 { // otherwise the ops have what the ledger's peak leaves out
		g.ops = nil
	}
	at(p.PeakOf(g.account))
	live := p.At(g.account, p.PeakOf(g.account))
	slices.SortFunc(live, func(a, b *ledger.Buffer) int { return cmp.Compare(a.Born, b.Born) })
	for _, b := range live {
		if b.Kind.Charged() {
			g.sized = append(g.sized, sized{number: b.Stack, bytes: b.Bytes, op: len(g.ops) - 1})
		}
	}
	if fatal != nil {
		g.addFailed(fatal, at(fatal.Moment))
	}
}
