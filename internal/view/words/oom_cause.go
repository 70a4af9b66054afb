package words

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

func (t *Text) cause(e *findings.OutOfMemory) {
	if e.Pools != nil && t.poolsCause(e) {
		return
	}
	free := amount(e.RoomBytes) + " was free"
	if e.RoomBytes == nil {
		free = "too little was free"
	}
	switch e.Cause {
	case findings.CauseSize:
		t.tooLarge(e.GPU.TotalBytes)
	case findings.CauseLimit:
		t.add("The cause is a limit: the GPU itself had %s free.", amount(e.FreeBytes))
	case findings.CauseTensors:
		t.tensors(e, free)
	case findings.CauseFragmentation:
		t.add("The cause is fragmentation: PyTorch had %s cached and unused, but its largest free block was %s, and %s.",
			size.Format(e.Moment.TensorReservedBytes-e.Moment.TensorBytes), size.Format(e.Held.LargestFree()), free)
	case findings.CauseCache:
		t.add("The cause is PyTorch's cache: %s lay unused. PyTorch gives that back for its own tensors, but not for other code.", size.Format(e.Cache.ReleasableBytes))
	case findings.CausePrivatePools:
		t.add("The cause is private pools, such as CUDA graphs': they held %s that no tensor used, and that nothing outside them can use. %s.",
			size.Format(e.Cache.PrivateBytes), capitalized(free))
	case findings.CauseOtherProcess:
		if e.GPU.Integrated {
			t.add("The cause is the rest of the system, whose memory this GPU shares: %s was available. Close other programs, or keep less on the CPU.", amount(e.FreeBytes))
		} else {
			t.add("The cause is another process: %s.", free)
		}
	case findings.CauseStack:
		if e.LargestStack == 0 {
			t.add("The cause is the stack pool: %s bytes for each thread that the GPU can hold took %s, and %s.", size.Count(e.Moment.StackLimit), size.Format(e.Moment.Stack), free)
		}
	case findings.CauseOutside:
		t.add("The cause is memory outside PyTorch: this process held %s beside its allocator, and %s.", size.Format(e.OutsideBytes()), free)
		if sites := e.Held.Where(replay.Buffer.IsOutside).BySite(); len(sites) > 0 {
			t.add("Of that, %s was from %s, through %s.", size.Format(sites[0].Bytes), sites[0].Label, cmp.Or(sites[0].Library.String(), "the driver"))
		}
	}
	if sites := e.Held.Where(replay.Buffer.Charged).BySite(); len(sites) > 0 && e.Moment.TensorReservedBytes == 0 && e.Request != findings.ForFirstUse {
		t.add("The program held %s, of which %s was from %s.", size.Format(e.Moment.Total()), size.Format(sites[0].Bytes), sites[0].Label)
	}
}

func (t *Text) tooLarge(totalBytes *int64) {
	whole := "any GPU"
	if totalBytes != nil {
		whole = "the whole GPU's " + size.Format(*totalBytes)
	}
	t.add("The cause is its size, which is more than %s can give.", whole)
}

func (t *Text) tensors(e *findings.OutOfMemory, free string) {
	use, total := e.Tensors, e.Moment.TensorBytes
	if total == 0 {
		return // a program's own buffers, which cause lists
	}
	t.add("The cause is too many tensors: %s were live, and %s.", size.Format(total), free)
	type part struct {
		bytes int64
		what  string
	}
	var parts []part
	for role, what := range [...]string{
		roles.Weights: "is weights", roles.Gradients: "is gradients", roles.Optimizer: "is the optimizer's state", roles.Activations: "is activations",
		roles.KVCache: "is the KV cache", roles.Workspace: "is workspace", roles.Temporary: "is temporary",
	} {
		parts = append(parts, part{use.Roles.Bytes[role], what})
	}
	if g := use.Growth; g != nil {
		parts = append(parts, part{use.GrowingBytes, map[bool]string{true: "was gathered by evaluation", false: "had built up"}[g.Unit == findings.PerEvaluationBatch] + " at " + g.Sites[0].Label})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.bytes, a.bytes) })
	var listed []string
	for _, p := range parts {
		if p.bytes > total/100 {
			listed = append(listed, size.Format(p.bytes)+" "+p.what)
		}
	}
	if len(listed) > 0 {
		t.add("Of those, %s.", strings.Join(listed, "; "))
	}
	if sites := e.Held.OfKind(event.Suballocated).BySite(); len(sites) > 0 && 2*use.Roles.Bytes[roles.Other] > total {
		t.add("The most, %s, was from %s.", size.Format(sites[0].Bytes), sites[0].Label)
	}
	if e.PassShortBytes != nil {
		t.add("Going by the last step, this one needed about %s more.", amount(e.PassShortBytes))
	}
}

func (t *Text) limit(e *findings.OutOfMemory) {
	if e.ForArray() && e.Pools.AtLimit && e.Cause != findings.CauseLimit && e.Cause != findings.CauseSize {
		t.add("JAX's pool may take only %s, which XLA_PYTHON_CLIENT_MEM_FRACTION sets.", size.Format(e.Pools.LimitBytes))
	}
	switch {
	case e.Limit == findings.Lease:
		t.add(`The limit was gpumem's own: "gpumem run --enforce" held the job to its lease of %s.`, amount(e.LimitBytes))
	case e.Limit == findings.Fraction && e.LimitBytes != nil:
		t.add("torch.cuda.set_per_process_memory_fraction held PyTorch to %s.", amount(e.LimitBytes))
	case e.Limit == findings.Fraction:
		t.add("The GPU had room, and the driver wasn't asked, so PyTorch was at the limit of its memory fraction.")
	case e.Limit == findings.UnknownLimit:
		t.add("The GPU had %s free, which should have been enough: a pool or a lease has its own limit, or another process had the memory at that instant.", amount(e.FreeBytes))
	}
}
