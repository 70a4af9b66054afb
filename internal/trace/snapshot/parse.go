package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/pickle"
)

var errNotSnapshot = errors.New("it is a pickle, but has no segments, so it isn't from torch.cuda.memory._dump_snapshot")

// segment is memory that the allocator has from the driver: all of a cudaMalloc's, or a mapped part of an expandable one.
type segment struct {
	address, bytes int64
	stream         uint64
	pool           int64
	expandable     bool
}

func (s segment) end() int64 { return s.address + s.bytes }

// block is a tensor's. bytes is 0 until it has been worked out.
type block struct {
	address, bytes, requested int64
	stream                    uint64
	frames                    pickle.Value
	// freed is true while another stream still uses it.
	freed bool
}

type action uint8

const (
	ignored action = iota
	allocated
	freeRequested
	freeCompleted
	segmentTaken
	segmentGiven
	outOfMemory
)

var actions = map[string]action{
	"alloc": allocated, "free_requested": freeRequested, "free_completed": freeCompleted, "oom": outOfMemory,
	"segment_alloc": segmentTaken, "segment_map": segmentTaken, "segment_free": segmentGiven, "segment_unmap": segmentGiven,
}

// entry is one of a history's. A failure's address is what the device had free.
type entry struct {
	address, bytes, micros int64
	stream                 uint64
	// blockBytes is known for the allocations that are live at the end.
	blockBytes int64
	pool       int32
	frames     pickle.Value
	device     uint8
	action     action
	expandable bool
}

func (e *entry) segment() segment {
	return segment{e.address, e.bytes, e.stream, int64(e.pool), e.expandable}
}

// state is the allocator's, on one device.
type state struct {
	segments segments
	blocks   map[int64]*block
}

// parser refuses what no allocator could have written, and keeps the first such error.
type parser struct {
	*pickle.Data
	// left bounds the records, because a pickle may refer to one list many times.
	left  int
	pools map[[2]int64]int32
	err   error
}

// size returns a field that is a size or an address.
func (p *parser) size(record pickle.Value, key string) int64 {
	const most = 1 << 57
	n, isInt := p.Int(p.Get(record, key))
	if (!isInt || n < 0 || n > most) && p.err == nil {
		p.err = fmt.Errorf("a record's %q is missing or impossible", key)
	}
	return min(max(n, 0), most)
}

func (p *parser) optional(record pickle.Value, key string) int64 {
	n, _ := p.Int(p.Get(record, key))
	return n
}

func (p *parser) records(list pickle.Value) []pickle.Value {
	p.left -= len(p.Items(list))
	if p.left < 0 {
		p.err = cmp.Or(p.err, errors.New("it repeats its records"))
		return nil
	}
	return p.Items(list)
}

// pool numbers the private ones from 1.
func (p *parser) pool(id pickle.Value) int32 {
	var key [2]int64
	for i, part := range p.Items(id) {
		key[i%2], _ = p.Int(part)
	}
	if key != [2]int64{} && p.pools[key] == 0 {
		p.pools[key] = int32(len(p.pools) + 1)
	}
	return p.pools[key]
}

// states returns each device's at the moment of the snapshot. Before PyTorch 2.1, a snapshot was only the list.
func (p *parser) states() (states [event.MaxDevices]state) {
	for i := range states {
		states[i].blocks = map[int64]*block{}
	}
	list := cmp.Or(p.Get(p.Root, "segments"), p.Root)
	if !list.IsList() {
		p.err = errNotSnapshot
	}
	for _, record := range p.records(list) {
		if !p.Get(record, "blocks").IsList() {
			p.err = cmp.Or(p.err, errNotSnapshot)
		}
		s := segment{
			p.size(record, "address"), p.size(record, "total_size"), uint64(p.optional(record, "stream")),
			int64(p.pool(p.Get(record, "segment_pool_id"))), p.optional(record, "is_expandable") != 0,
		}
		on, address := &states[p.device(p.size(record, "device"))], s.address
		on.segments = append(on.segments, s)
		for _, part := range p.records(p.Get(record, "blocks")) {
			b := &block{address: address, bytes: p.size(part, "size"), stream: s.stream, frames: p.Get(part, "frames")}
			b.requested = cmp.Or(min(max(p.optional(part, "requested_size"), 0), b.bytes), b.bytes)
			if use := p.Text(p.Get(part, "state")); use != "inactive" && b.bytes > 0 {
				on.blocks[address], b.freed = b, use != "active_allocated"
			}
			address = min(address+b.bytes, s.end())
		}
	}
	for i := range states {
		slices.SortFunc(states[i].segments, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	}
	return states
}

func (p *parser) device(number int64) uint8 {
	if number >= event.MaxDevices {
		p.err = cmp.Or(p.err, fmt.Errorf("it has more than %d GPUs", event.MaxDevices))
	}
	return uint8(number % event.MaxDevices)
}

// history returns all the devices' entries, in order of time where they have one.
func (p *parser) history() (entries []entry) {
	for device, trace := range p.Items(p.Get(p.Root, "device_traces")) {
		records, latest := p.records(trace), int64(0)
		entries = slices.Grow(entries, len(records))
		for _, record := range records {
			name := p.Text(p.Get(record, "action"))
			e := entry{action: actions[name], expandable: name == "segment_map" || name == "segment_unmap"}
			if e.action == ignored {
				continue
			}
			latest = max(latest, min(p.optional(record, "time_us"), 1<<53))
			e.device, e.micros, e.stream = p.device(int64(device)), latest, uint64(p.optional(record, "stream"))
			e.frames, e.pool = p.Get(record, "frames"), p.pool(p.Get(record, "pool_id"))
			if e.action == outOfMemory {
				e.address, e.bytes = p.size(record, "device_free"), p.optional(record, "size")
			} else {
				e.address, e.bytes = p.size(record, "addr"), p.size(record, "size")
			}
			if e.bytes > 0 {
				entries = append(entries, e)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.micros, b.micros) })
	return entries
}

// settings returns nil for a PyTorch before 2.3, which didn't record them.
func (p *parser) settings() *string {
	all := p.Get(p.Root, "allocator_settings")
	text := cmp.Or(p.Get(all, "PYTORCH_CUDA_ALLOC_CONF"), p.Get(all, "PYTORCH_ALLOC_CONF"))
	if text == 0 {
		return nil
	}
	return new(p.Text(text))
}
