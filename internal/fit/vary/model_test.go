package vary

import (
	"fmt"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

const recordedLimit = 24 * gib

// recorded returns a search that has had these trials of a job in sized.py, on an H200.
func recorded(t *testing.T, job string, values ...int64) *search {
	s := &search{Limits: Limits{recordedLimit, recordedLimit}}
	for _, value := range values {
		trial := Trial{Value: value}
		testrig.Must(t, trial.judge(fmt.Sprintf("testdata/%s-%d.capture", job, value), recordedLimit))
		s.add(trial)
	}
	return s
}

// On the GPU, 283 fitted and 288 ran out. One workspace is five times as large with 4 as with 2.
func TestConvolutionsWorkspacesDoNotLimitTheBatch(t *testing.T) {
	if got := recorded(t, "resnet", 2, 4).predict(recordedLimit); got < 280 || got >= 288 {
		t.Errorf("the largest batch is predicted to be %d", got)
	}
}

// On the GPU, 1461 fitted and 1484 ran out.
func TestAValueThatFragmentsTheCacheIsPassedOver(t *testing.T) {
	s := recorded(t, "generation", 4, 1437)
	m := s.model()
	if !m.fits(1461, recordedLimit) || m.fits(1484, recordedLimit) {
		t.Error("the model differs from the GPU")
	}
	if next, err := s.next(); err != nil || next <= 1484 || !m.fits(next, recordedLimit) {
		t.Errorf("the next trial is %d; %v", next, err)
	}
	if gap := s.conclude().Gap; gap == 0 || m.fits(gap, recordedLimit) {
		t.Errorf("the value that is said to run out is %d", gap)
	}
}

func TestValuesAboveAGapGetOneTry(t *testing.T) {
	s := recorded(t, "generation", 4, 1437, 1484)
	above, err := s.next()
	if err != nil || above <= 1484 {
		t.Fatalf("the next trial is %d; %v", above, err)
	}
	s.add(Trial{Value: above})
	if below, err := s.next(); err != nil || below >= 1484 || below+step(below) < 1484 {
		t.Errorf("the trial after that is %d; %v", below, err)
	}
}
