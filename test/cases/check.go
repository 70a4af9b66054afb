package cases

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// Report is the part of "gpumem report --json" that is checked.
type Report struct {
	Findings []struct {
		Kind, Cause, Message string
		BytesPerIteration    float64 `json:"bytes_per_iteration"`
		Holder               string
		Remedies             []struct {
			Change, Basis string
			Saves         int64 `json:"saves_bytes"`
		}
	}
	Processes []struct {
		Iterations int64
		TensorPeak int64 `json:"tensor_peak_bytes"`
		Spilled    int64 `json:"spilled_peak_bytes"`
		Notes      []string
		Tensors    struct {
			Live    int64 `json:"live_bytes"`
			Cached  int64 `json:"cached_bytes"`
			Roles   map[string]int64
			Modules []struct{ Name string }
			Holders struct {
				Spent float64 `json:"spent_seconds"`
			}
		}
	}
}

// Decode reads one.
func Decode(t *testing.T, document []byte) (r Report) {
	t.Helper()
	testrig.Must(t, json.Unmarshal(document, &r))
	if len(r.Processes) != 1 {
		t.Fatalf("%d processes used a GPU", len(r.Processes))
	}
	return r
}

// Check compares a report with the right answers, and with what the job printed.
func (c Case) Check(t *testing.T, r Report, printed []byte) {
	t.Helper()
	own, p := Read(t, printed), r.Processes[0]
	if p.TensorPeak != own.TensorPeak {
		t.Errorf("the tensors' peak is %d, and PyTorch's own %d", p.TensorPeak, own.TensorPeak)
	}
	if c.Iterations != Any && p.Iterations != c.Iterations {
		t.Errorf("%d iterations, want %d", p.Iterations, c.Iterations)
	}
	if !strings.Contains(strings.Join(p.Notes, " "), c.Note) {
		t.Errorf("no note says %q: %q", c.Note, p.Notes)
	}
	c.CheckFindings(t, r)
	if c.Holder != "" && !strings.Contains(r.Findings[0].Holder, c.Holder) {
		t.Errorf("the holder is %q, want %q", r.Findings[0].Holder, c.Holder)
	}
}

// CheckFindings compares only those.
func (c Case) CheckFindings(t *testing.T, r Report) {
	t.Helper()
	if len(r.Findings) != len(c.Findings) {
		t.Fatalf("want %d findings, got %+v", len(c.Findings), r.Findings)
	}
	for i, want := range c.Findings {
		got := r.Findings[i]
		if got.Kind != want.Kind || got.Cause != want.Cause || !strings.Contains(got.Message, want.Message) ||
			len(got.Remedies) == 0 || !strings.Contains(got.Remedies[0].Change, want.Remedy) || got.Remedies[0].Basis == "" {
			t.Errorf("want %+v, got %+v", want, got)
		}
		if rate := cmp.Or(want.BytesPerIteration, got.BytesPerIteration); math.Abs(got.BytesPerIteration-rate) > 0.02*rate {
			t.Errorf("%.0f bytes an iteration, want %.0f", got.BytesPerIteration, rate)
		}
	}
	for _, f := range c.Fixes {
		if !strings.Contains(r.Findings[0].Message, f.Remedy) {
			t.Errorf("%q isn't advised: %s", f.Remedy, r.Findings[0].Message)
		}
	}
}

// Named returns a case that must exist.
func Named(name string) Case {
	return All[slices.IndexFunc(All, func(c Case) bool { return c.Name == name })]
}
