package webpage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

type landmark struct {
	At, Name string
	Sample   int
	// The rest are a failure's, if known. RoomBytes is what was left under its limit.
	NeededBytes, FreeBytes, RoomBytes *int64
	// Limit is nil if that was the GPU itself.
	Limit *limit
}

// limit has the total at which it would have been reached, which is more than its own size if it binds only PyTorch.
type limit struct {
	Name       string
	TotalBytes int64
}

func landmarksOf(p *timeline.Process, t *timeline.Timeline, found []words.Finding) (all []landmark) {
	for _, l := range t.Landmarks {
		out := landmark{At: l.At, Name: landmarkName(l.At), Sample: l.Sample}
		for _, f := range found {
			if e, isFailure := f.Evidence.(*findings.OutOfMemory); isFailure && isOf(f.Finding, p.PID, p.Rank) && isAt(e, l) {
				out.NeededBytes, out.FreeBytes, out.RoomBytes, out.Limit = e.NeededBytes, e.FreeBytes, e.RoomBytes, limitOf(e)
			}
		}
		all = append(all, out)
	}
	slices.SortStableFunc(all, func(a, b landmark) int { return cmp.Compare(a.Sample, b.Sample) })
	return all
}

// isAt goes by the event's number, so that the finding may be from another replay of the same process.
func isAt(e *findings.OutOfMemory, l timeline.Landmark) bool {
	return l.Failure != nil && l.Failure.Moment.Seq == e.Moment.Seq
}

func limitOf(e *findings.OutOfMemory) *limit {
	name := map[findings.Limit]string{findings.Lease: "the lease", findings.Fraction: "PyTorch’s memory fraction"}[e.Limit]
	if name == "" || e.LimitBytes == nil || e.RoomBytes == nil {
		return nil
	}
	return &limit{fmt.Sprintf("%s of %s", name, size.Format(*e.LimitBytes)), e.Moment.Total() + *e.RoomBytes}
}

func landmarkName(at string) string {
	switch at {
	case replay.AtPeak:
		return "Peak"
	case replay.AtTensors:
		return "Tensors’ peak"
	case replay.AtExit:
		return "End"
	case replay.AtOOM:
		return "Out of memory"
	}
	return fmt.Sprintf("%q", at)
}

// landmark returns the sample of the last one that has a name.
func (t *track) landmark(at string) (sample int, found bool) {
	for _, l := range slices.Backward(t.Landmarks) {
		if l.At == at {
			return l.Sample, true
		}
	}
	return 0, false
}
