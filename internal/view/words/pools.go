package words

import (
	"fmt"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Owner names the allocators that some tensors are from, as in "PyTorch's allocator".
func Owner(t *report.Tensors) string {
	switch {
	case len(t.Pools) > 1:
		return "the frameworks' pools"
	case len(t.Pools) == 1 && t.Pools[0].Allocator != event.AllocatorPyTorch:
		return t.Pools[0].Allocator.String() + "'s pool"
	}
	return "PyTorch's allocator"
}

// poolsCause returns false where the sentences about PyTorch apply.
func (t *Text) poolsCause(e *findings.OutOfMemory) bool {
	own, idlest := e.Pools.Own, e.Pools.Idlest
	switch {
	case e.Cause == findings.CauseCache && idlest.CachedBytes() > 0:
		t.add("The cause is %s's pool: it held %s, of which %s lay unused, and it gives that to nobody else.", idlest.Allocator, size.Format(idlest.ReservedBytes), size.Format(idlest.CachedBytes()))
	case !e.ForArray():
		return false
	case e.Cause == findings.CauseLimit:
		t.add("The cause is a limit: JAX's pool may take only %s, of which arrays had %s. The GPU had %s free.", size.Format(e.Pools.LimitBytes), size.Format(own.LiveBytes), amount(e.RoomBytes))
	case e.Cause == findings.CauseFragmentation:
		t.add("The likely cause is fragmentation: %s's pool had %s unused, but not in one piece.", own.Allocator, size.Format(own.CachedBytes()))
	case e.Cause == findings.CauseOutside:
		t.add("The cause is memory outside %s's pool: this process held %s beside it.", own.Allocator, size.Format(e.OutsideBytes()))
	default:
		return false
	}
	return true
}

// poolNotes gives each pool apart, and says how much of JAX's is needed.
func poolNotes(e report.Entry) (notes []string) {
	var parts []string
	for _, p := range e.Tensors.Pools {
		parts = append(parts, fmt.Sprintf("%s holds %s, with %s live", p.Allocator, size.Format(p.ReservedBytes), size.Format(p.LiveBytes)))
		if p.Allocator == event.AllocatorJAX && p.ReservedBytes > 2*e.Tensors.PeakBytes+size.GiB {
			notes = append(notes, fmt.Sprintf("JAX's pool took %s, and tensors never needed more than %s. XLA_PYTHON_CLIENT_PREALLOCATE=false makes it grow as needed.",
				size.Format(p.ReservedBytes), size.Format(e.Tensors.PeakBytes)))
		}
	}
	if len(parts) > 1 {
		notes = append(notes, "Each framework has its own pool, which no other can use: "+strings.Join(parts, "; ")+".")
	}
	return notes
}
