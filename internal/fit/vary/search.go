// Package vary finds the largest value of a program's, such as its batch, with which it fits.
package vary

import (
	"errors"
	"math"

	"github.com/gpumem/gpumem/internal/analysis/replay"
)

// MaxValue is far beyond any size that a program is given.
const MaxValue = 1 << 40

// ErrIgnored is for a program whose memory didn't grow from one trial to the next.
var ErrIgnored = errors.New("its memory doesn't depend on the value")

// Trial is one run of the program.
type Trial struct {
	Value, PeakBytes int64
	// Ended is true if it was stopped, once its memory was steady or it had run out.
	Fits, Ended bool
	// Trained is true if a backward pass was seen while it ran.
	Trained bool
	Demands []replay.Demand
}

// Limits are all that the program may take. They are in terms of the GPU that the trials run on.
type Limits struct {
	TargetBytes int64
	// TrialBytes is less if that GPU hasn't so much.
	TrialBytes int64
}

// Result is what a search found. Largest is 0 if not even the first value fits.
type Result struct {
	Trials  []Trial
	Largest int64
	// Confirmed is true if Largest has run under the target's limit, and a value a little above it has failed.
	Confirmed bool
	// NeedBytes is Largest's. It is about FixedBytes, and UnitBytes for each unit, near that value.
	NeedBytes int64
	// FixedBytes is nil if memory grows faster than the value.
	FixedBytes *int64
	UnitBytes  float64
	// Gap is a value a little below Largest that runs out in the replay, or 0.
	Gap int64
}

// search holds the largest value that has fitted, and the smallest above it that hasn't, or 0.
type search struct {
	Result
	Limits
	low, high int64
	// misses counts the trials in a row that the prediction couldn't choose.
	misses int
}

// Search runs trials until it knows the largest value to within 2%. With an error, it returns the trials so far.
func Search(from int64, limits Limits, run func(value int64) (Trial, error)) (Result, error) {
	const trialsUnconfirmed = 3
	s := &search{Limits: limits}
	for value := from; ; {
		trial, err := run(value)
		if err != nil {
			s.Largest = s.low
			return s.Result, err
		}
		s.add(trial)
		if s.low == 0 {
			return s.Result, nil
		}
		narrowed := s.high != 0 && s.high <= s.low+step(s.low)
		if narrowed || s.TrialBytes < s.TargetBytes && len(s.Trials) >= trialsUnconfirmed && s.predict(s.TrialBytes) < MaxValue {
			return s.conclude(), nil
		}
		value, err = s.next()
		if err != nil {
			return s.Result, err
		}
	}
}

// step is the precision of an answer, and stepBelow that of one just below a value.
func step(value int64) int64      { return max(value/50, 1) }
func stepBelow(value int64) int64 { return max(value/51, 1) }

func (s *search) add(trial Trial) {
	s.Trials, s.high = append(s.Trials, trial), 0
	if trial.Fits {
		s.low = trial.Value
	}
	for _, t := range s.Trials {
		if t.Value > s.low && (s.high == 0 || t.Value < s.high) {
			s.high = t.Value
		}
	}
}

func (s *search) failures() (count int) {
	for _, t := range s.Trials {
		if !t.Fits {
			count++
		}
	}
	return count
}

func (s *search) next() (int64, error) {
	const ignoredAfter, leap, mostPredicted = 3, 16, 8
	if len(s.Trials) == 1 {
		return 2 * s.low, nil
	}
	m := s.model()
	guess := m.largest(s.TrialBytes, MaxValue)
	switch {
	case guess >= MaxValue && s.high == 0 && len(s.Trials) >= ignoredAfter:
		return 0, ErrIgnored
	case guess >= MaxValue && s.high == 0:
		return leap * s.low, nil
	}
	// A little under the guess is likely to fit, and 2% over that to fail.
	from := guess - guess/100
	switch {
	case s.high == 0:
	case guess >= s.high && m.fits(s.high, s.TrialBytes):
		return s.withoutPrediction(guess), nil
	case guess >= s.high && s.failures() <= 1:
		// A failure that the model accounts for may be a gap below values that fit. Those get one try.
		from = max(from, s.high+1)
	default:
		guess = m.largest(s.TrialBytes, s.high)
		from = max(guess-guess/100, s.high-stepBelow(s.high))
	}
	if guess >= s.low+step(s.low) && len(s.Trials) < mostPredicted {
		s.misses = 0
		return m.first(max(from, s.low+1), guess, s.TrialBytes, true), nil
	}
	return s.withoutPrediction(guess), nil
}

// withoutPrediction goes on from the bound that is nearer the guess, in doubling steps.
func (s *search) withoutPrediction(guess int64) int64 {
	doublings := min(max(s.misses-1, 0), 20)
	s.misses++
	switch middle := (s.low + s.high + 1) / 2; {
	case s.high == 0:
		return s.low + step(s.low)<<doublings
	case guess > s.high+s.high/8 && s.high > 2*s.low:
		return int64(math.Sqrt(float64(s.low)*float64(s.high))) + 1
	case guess >= s.high:
		return max(s.high-stepBelow(s.high)<<doublings, middle)
	default:
		return min(s.low+step(s.low)<<doublings, middle)
	}
}

// predict returns the largest value that fits by the model, or MaxValue.
func (s *search) predict(limit int64) int64 { return s.model().largest(limit, MaxValue) }

func (s *search) conclude() Result {
	m := s.model()
	s.Largest, s.Confirmed = s.low, s.TrialBytes >= s.TargetBytes
	if !s.Confirmed {
		s.Largest = m.largest(s.TargetBytes, MaxValue)
	}
	s.NeedBytes = min(m.need(s.Largest), s.TargetBytes) // it fits there, even if it wouldn't in a little more
	if gap := m.first(max(s.Largest-2*step(s.Largest), 1), s.Largest, s.TargetBytes, false); gap < s.Largest && m.fits(s.Largest, s.TargetBytes) {
		s.Gap = gap
	}
	slope := func(from, to int64) float64 { return float64(m.least(to)-m.least(from)) / float64(to-from) }
	// Below the largest value, the peak may lie in another part of the program.
	s.UnitBytes = slope(s.Largest, 2*s.Largest)
	if linear := slope(2*s.Largest, 4*s.Largest) <= 1.05*s.UnitBytes; linear {
		s.FixedBytes = new(m.least(s.Largest) - int64(s.UnitBytes*float64(s.Largest)))
	} else {
		s.UnitBytes = slope(s.Largest/2, s.Largest+s.Largest/2)
	}
	return s.Result
}
