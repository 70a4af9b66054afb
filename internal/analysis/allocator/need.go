package allocator

// Need is the least limit from which every larger one fits too.
type Need struct {
	// Unlimited is the outcome with no limit. If that doesn't fit, the program's own memory fraction stopped it, and
	// Bytes is 0.
	Unlimited Outcome
	Bytes     int64
	// StrideBytes is the widest run of limits above Bytes that wasn't tried, because the requests are so many.
	StrideBytes int64
}

// Effort is about how many ops a search may replay.
type Effort int

// The efforts.
const (
	Quick    Effort = 3_000_000
	Thorough Effort = 16_000_000
)

// Need lowers the limit until the requests fail. A replay stands for every limit down to its own peak, so that few
// are needed. A long run has only so many, which lie closest together near the least that could fit.
func (q *Requests) Need(s Scenario, effort Effort) Need {
	const fewest, most, spread, halvings = 2, 20_000, 4, 4
	s.LimitBytes = 0
	need := Need{Unlimited: q.Replay(s)}
	if !need.Unlimited.Fits {
		return need
	}
	need.Bytes = need.Unlimited.PeakBytes
	// No limit up to floor fits.
	floor := max(need.Unlimited.LeastBytes, q.needOfStart(s, effort), 1) - 1
	left := int64(min(max(int(effort)/(len(q.ops)+1), fewest), most))
	for failed := false; left > 0 && need.Bytes > floor+1; left-- {
		gap := need.Bytes - floor
		stride := gap / max(left/spread, 2)
		switch {
		case failed:
			stride = gap / 2
		case left == 1:
			stride = gap - 1
		}
		if stride < smallSegment { // the driver's figures move in pages
			stride = 1
		}
		s.LimitBytes = need.Bytes - stride
		switch outcome := q.Replay(s); {
		case outcome.Fits:
			need.Bytes, need.StrideBytes = outcome.PeakBytes, max(need.StrideBytes, stride-1)
		case failed:
			floor = s.LimitBytes
		default:
			floor, failed, left = s.LimitBytes, true, max(left, halvings+1)
		}
	}
	return need
}

// needOfStart is that of a run's first part, in which many more limits can be tried. The whole run needs no less, and
// a steady loop no more.
func (q *Requests) needOfStart(s Scenario, effort Effort) int64 {
	const shortRun, share = 10_000, 8
	if len(q.ops) < shortRun {
		return 0
	}
	start := *q
	start.ops = q.ops[:len(q.ops)/share]
	return start.Need(s, effort/2).Bytes
}

// Check replays the recorded settings, with the driver refusing where it did. If the model is right, there are no
// differences. It also learns how this PyTorch breaks ties between equal blocks, which later replays follow.
func (q *Requests) Check(totalBytes int64) Outcome {
	s := Scenario{Settings: q.RecordedSettings(), TotalBytes: totalBytes}
	best := q.replay(&replayer{Scenario: s, recorded: true}, nil)
	if best.Differences == 0 {
		return best
	}
	if other := q.replay(&replayer{Scenario: s, recorded: true, inOrder: true}, nil); other.Differences == 0 {
		best, q.inOrder = other, true
	}
	return best
}

// RecordedSettings leaves out any that aren't known here.
func (q *Requests) RecordedSettings() (s Settings) {
	if q.Settings != nil {
		s, _ = s.Apply(*q.Settings)
	}
	return s
}
