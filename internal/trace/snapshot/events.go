package snapshot

import (
	"maps"
	"slices"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// log holds events in pieces, so that growing never copies them.
type log struct {
	pieces [][]byte
	nanos  int64
}

func (l *log) add(t event.Type, stack uint32, text string, fields ...uint64) {
	const pieceBytes, mostRecordBytes = 1 << 20, 1 << 17
	last := len(l.pieces) - 1
	if last < 0 || len(l.pieces[last]) > pieceBytes-mostRecordBytes {
		l.pieces, last = append(l.pieces, make([]byte, 0, pieceBytes)), last+1
	}
	l.pieces[last] = event.Append(l.pieces[last], t, stack, l.nanos, text, fields...)
}

// writer turns states and entries into the events that the agent would have written.
type writer struct {
	*stacks
	blockBytes BlockBytes
	devices    [event.MaxDevices]*device
	// made counts tensors. It stands in for the launches, which no snapshot has, so that loops have a clock.
	made uint64
}

type device struct {
	state
	number                        uint64
	allocatedBytes, reservedBytes int64
	// taken has the addresses of the blocks in each segment that isn't expandable, in order.
	taken map[int64][]int64
}

func (w *writer) device(number uint8) *device {
	if w.devices[number] == nil {
		d := &device{state: state{blocks: map[int64]*block{}}, number: uint64(number), taken: map[int64][]int64{}}
		w.devices[number] = d
		w.add(event.Device, 0, "", d.number, event.Unknown, event.Unknown, 0, 0, event.Unknown, 0, uint64(event.APIUnseen))
		w.add(event.Context, 0, "", d.number+1, d.number)
	}
	return w.devices[number]
}

// begin writes what was there before the history.
func (w *writer) begin(number uint8, s state) {
	d := w.device(number)
	for _, segment := range s.segments {
		w.take(d, segment)
	}
	addresses := slices.Sorted(maps.Keys(s.blocks))
	for _, address := range addresses {
		d.occupy(s.blocks[address])
	}
	for _, address := range addresses {
		b := s.blocks[address]
		w.allocate(d, b, w.number(b.frames))
		if b.freed {
			w.free(d, b, true)
		}
	}
}

// apply writes an entry. next is the one after it on the same device, or nil.
func (w *writer) apply(e, next *entry) {
	d := w.device(e.device)
	b := d.blocks[e.address]
	switch e.action {
	case allocated:
		if b != nil {
			w.complete(d, b)
		}
		b = &block{address: e.address, bytes: e.blockBytes, requested: e.bytes, stream: e.stream}
		d.occupy(b)
		w.made++
		w.allocate(d, b, w.inHistory(e.frames))
	case freeRequested:
		atOnce := next != nil && next.action == freeCompleted && next.address == e.address
		if b != nil && !b.freed && !atOnce {
			w.free(d, b, true)
		}
	case freeCompleted:
		if b != nil {
			w.complete(d, b)
		}
	case segmentTaken:
		w.giveBack(d, e.address, e.address+e.bytes)
		w.take(d, e.segment())
	case segmentGiven:
		w.giveBack(d, e.address, e.address+e.bytes)
	case outOfMemory:
		const cudaOutOfMemory = 2
		w.add(event.Failure, w.inHistory(e.frames), "PyTorch's allocator", cudaOutOfMemory, d.number, uint64(event.CauseTensor),
			uint64(min(e.bytes, event.MaxCount)), uint64(e.address), event.Unknown, event.Unknown, w.made)
	}
}

func (w *writer) take(d *device, s segment) {
	d.segments.add(s)
	w.addSegment(d, s)
}

func (w *writer) addSegment(d *device, s segment) {
	kind := event.Linear
	if s.expandable {
		kind = event.Virtual
	}
	d.reservedBytes += s.bytes
	w.add(event.Alloc, 0, "", uint64(s.address), uint64(s.bytes), uint64(kind), d.number, d.number+1, w.made, event.Unknown, event.Unknown, uint64(event.AllocatorPyTorch))
	w.add(event.Segment, 0, "", uint64(s.address), uint64(s.bytes), d.number, s.stream, uint64(s.pool))
}

func (w *writer) giveBack(d *device, from, to int64) {
	touched, left := d.segments.remove(from, to)
	for _, s := range touched {
		d.reservedBytes -= s.bytes
		delete(d.taken, s.address)
		w.add(event.Free, 0, "", uint64(s.address), w.made)
	}
	for _, s := range left {
		w.addSegment(d, s)
	}
	if len(touched) > 0 {
		w.tensor(d, 0, &block{}, 0) // only for the totals
	}
}

// around returns the segment that holds a block, or the zero one.
func (d *device) around(b *block) segment {
	if at, found := d.segments.holding(b.address); found {
		return d.segments[at]
	}
	return segment{expandable: true}
}

func (d *device) occupy(b *block) {
	d.blocks[b.address] = b
	if s := d.around(b); !s.expandable {
		at, _ := slices.BinarySearch(d.taken[s.address], b.address)
		d.taken[s.address] = slices.Insert(d.taken[s.address], at, b.address)
	}
}

// room returns the distance to the next block that is in use, or to the segment's end. It is 0 in an expandable one.
func (d *device) room(b *block) int64 {
	s := d.around(b)
	if s.expandable {
		return 0
	}
	taken := d.taken[s.address]
	if next, _ := slices.BinarySearch(taken, b.address+1); next < len(taken) {
		return taken[next] - b.address
	}
	return s.end() - b.address
}

func (w *writer) allocate(d *device, b *block, stack uint32) {
	if b.bytes == 0 {
		b.bytes = w.blockBytes(b.requested, d.room(b))
	}
	w.tensor(d, stack, b, b.bytes)
}

func (w *writer) free(d *device, b *block, deferred bool) {
	if deferred {
		w.add(event.Release, 0, "", uint64(b.address), uint64(event.ReleaseDeferred))
	}
	b.freed = true
	w.tensor(d, 0, b, -b.bytes)
}

func (w *writer) complete(d *device, b *block) {
	if b.freed {
		w.add(event.Release, 0, "", uint64(b.address), uint64(event.ReleaseCompleted))
	} else {
		w.free(d, b, false)
	}
	delete(d.blocks, b.address)
	s := d.around(b)
	if at, found := slices.BinarySearch(d.taken[s.address], b.address); found {
		d.taken[s.address] = slices.Delete(d.taken[s.address], at, at+1)
	}
}

func (w *writer) tensor(d *device, stack uint32, b *block, change int64) {
	d.allocatedBytes += change
	fields := []uint64{uint64(b.address), uint64(change), uint64(d.allocatedBytes), uint64(d.reservedBytes), d.number, w.made}
	if change > 0 {
		fields = append(fields, uint64(event.AllocatorPyTorch), uint64(b.requested), b.stream, uint64(d.around(b).pool))
	}
	w.add(event.Tensor, stack, "", fields...)
}
