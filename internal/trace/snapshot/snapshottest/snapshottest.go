// Package snapshottest makes, for tests, the snapshot that PyTorch would have written of a traced job.
package snapshottest

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Job is a traced one, at its last allocation or its last failure.
type Job struct {
	// AllocatedBytes and ReservedBytes are PyTorch's own figures then.
	AllocatedBytes, ReservedBytes int64

	names             *replay.Process
	lastSeq           int64
	segments, history []any
	held              map[*ledger.Buffer]bool
	deferred          map[uint64]*ledger.Buffer
	deferring         uint64
}

// Of reads a capture of one process on one device.
func Of(t testing.TB, capture string) *Job {
	t.Helper()
	run, err := replay.Open(capture, ledger.Watch{})
	testrig.Must(t, err)
	p := run.Processes[slices.IndexFunc(run.Processes, (*replay.Process).UsedGPU)]
	j := &Job{names: p, lastSeq: p.Devices()[0].LastMade, held: map[*ledger.Buffer]bool{}, deferred: map[uint64]*ledger.Buffer{}}
	if failure, failed := p.MomentAt(p.Devices()[0], replay.AtOOM); failed {
		j.lastSeq = max(j.lastSeq, failure.Seq)
	}
	_, err = replay.Open(capture, ledger.Watch{Observer: j})
	testrig.Must(t, err)
	return j
}

// Snapshot has at most the last so many of the history's entries.
func (j *Job) Snapshot(entries int) []byte {
	return Pickle(Dict{
		"segments": j.segments, "device_traces": []any{j.history[max(len(j.history)-entries, 0):]},
		"allocator_settings": Dict{"PYTORCH_CUDA_ALLOC_CONF": *cmp.Or(j.names.Torch.Settings, new(""))},
	})
}

// Entries counts the whole history's.
func (j *Job) Entries() int { return len(j.history) }

func (j *Job) frames(stack uint32) (frames []any) {
	for _, f := range j.names.Place(stack).Frames() {
		if f.Python {
			frames = append(frames, Dict{"filename": f.File, "name": f.Function, "line": f.Line})
		} else {
			frames = append(frames, Dict{"filename": "??", "name": f.Function + "()", "line": 0})
		}
	}
	return frames
}

func (j *Job) log(p *ledger.Process, action string, b *ledger.Buffer, stack uint32) {
	j.history = append(j.history, Dict{
		"action": action, "addr": int64(b.Address), "size": b.RequestedBytes(), "stream": int64(b.Stream), "time_us": 1_700_000_000_000_000 + p.Time/1000, "frames": j.frames(stack),
	})
}

func (j *Job) follows(p *ledger.Process) bool { return p.PID == j.names.PID && p.Seq <= j.lastSeq }

// Applied is for the replay.
func (j *Job) Applied(p *ledger.Process, e event.Event) {
	if !j.follows(p) {
		return
	}
	switch e.Type {
	case event.Alloc:
		j.take(p, p.Buffers[e.Alloc().ID()], "segment_alloc")
	case event.Map:
		j.take(p, p.Buffers[e.Map().ID()], "segment_map")
	case event.Tensor:
		if t := e.Tensor(); t.Change() > 0 {
			j.log(p, "alloc", p.Tensors[t.Address()], e.Stack)
		}
	case event.Release:
		j.release(p, e.Release())
	case event.Failure:
		if f := p.Failures[len(p.Failures)-1]; f.Cause == event.CauseTensor {
			free := min(*f.FreeBytes, *cmp.Or(f.LeaseFreeBytes, f.FreeBytes))
			j.history = append(j.history, Dict{"action": "oom", "size": *f.RequestedBytes, "device_free": free, "frames": j.frames(e.Stack)})
		}
	}
	if p.Seq == j.lastSeq {
		j.describe(p)
	}
}

func (j *Job) take(p *ledger.Process, b *ledger.Buffer, action string) {
	if b != nil && b.IsSegment() && b.Address != 0 {
		j.held[b] = true
		j.log(p, action, b, 0)
	}
}

func (j *Job) release(p *ledger.Process, e event.ReleaseFields) {
	if e.Type() == event.ReleaseDeferred {
		j.deferring = e.Address()
	}
	if b := j.deferred[e.Address()]; b != nil && e.Type() == event.ReleaseCompleted {
		delete(j.deferred, b.Address)
		j.log(p, "free_completed", b, 0)
	}
}

// Freed is for the replay.
func (j *Job) Freed(p *ledger.Process, b *ledger.Buffer) {
	switch {
	case !j.follows(p):
	case b.IsTensor() && b.Address == j.deferring:
		j.log(p, "free_requested", b, 0)
		j.deferred[b.Address], j.deferring = b, 0
	case b.IsTensor():
		j.log(p, "free_requested", b, 0)
		j.log(p, "free_completed", b, 0)
	case j.held[b]:
		delete(j.held, b)
		j.log(p, map[bool]string{true: "segment_unmap", false: "segment_free"}[b.Kind == event.Virtual], b, 0)
	}
}

func byAddress(a, b *ledger.Buffer) int { return cmp.Compare(a.Address, b.Address) }

// describe lists the segments. An expandable one is a run of pages.
func (j *Job) describe(p *ledger.Process) {
	state := p.Devices()[0].State
	j.AllocatedBytes, j.ReservedBytes = state.TensorBytes, state.TensorReservedBytes
	var segments []ledger.Buffer
	for _, b := range slices.SortedFunc(maps.Keys(j.held), byAddress) {
		if last := len(segments) - 1; last >= 0 && b.Kind == event.Virtual && segments[last].Address+uint64(segments[last].Bytes) == b.Address {
			segments[last].Bytes += b.Bytes
		} else {
			segments = append(segments, *b)
		}
	}
	tensors := slices.AppendSeq(slices.Collect(maps.Values(p.Tensors)), maps.Values(j.deferred))
	slices.SortFunc(tensors, byAddress)
	for _, s := range segments {
		blocks, at, end := []any{}, s.Address, s.Address+uint64(s.Bytes)
		for ; len(tensors) > 0 && tensors[0].Address < end; tensors = tensors[1:] {
			b := tensors[0]
			use := map[bool]string{true: "active_allocated", false: "active_pending_free"}[b.Died == 0]
			blocks = append(blocks, Dict{"size": int64(b.Address - at), "state": "inactive"}, Dict{"size": b.Bytes, "requested_size": b.RequestedBytes(), "state": use, "frames": j.frames(b.Stack)})
			at = b.Address + uint64(b.Bytes)
		}
		j.segments = append(j.segments, Dict{
			"device": 0, "address": int64(s.Address), "total_size": s.Bytes, "stream": int64(s.Stream), "segment_pool_id": []any{0, s.Pool},
			"is_expandable": map[bool]int{true: 1}[s.Kind == event.Virtual], "blocks": append(blocks, Dict{"size": int64(end - at), "state": "inactive"}),
		})
	}
}
