package cases

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// Printed is what a job says of itself.
type Printed struct {
	TensorPeak   int64 `json:"tensor_peak_bytes"`
	ReservedPeak int64 `json:"reserved_peak_bytes"`
	// Roles has its own counts at each of its marks.
	Roles  map[string]map[string]int64
	Losses []float64
}

// Read decodes it.
func Read(t *testing.T, printed []byte) (own Printed) {
	t.Helper()
	testrig.Must(t, json.Unmarshal(printed, &own))
	return own
}

// Near reports whether a figure is within some percent of the right one.
func Near(got, want int64, percent float64) bool {
	return math.Abs(float64(got-want)) <= percent/100*float64(want)
}

// CheckRoles compares the roles with a job's own counts. reportAt takes what --at does.
func (c Case) CheckRoles(t *testing.T, printed []byte, reportAt func(at string) Report) {
	t.Helper()
	counts := Read(t, printed).Roles
	if (len(counts) > 0) != (c.File == "roles") {
		t.Fatalf("it counted at %d marks", len(counts))
	}
	for mark, want := range counts {
		got := reportAt(mark).Processes[0].Tensors
		for role, bytes := range want {
			if !Near(got.Roles[role], bytes, 2) {
				t.Errorf("at %q, %s is %d, and the job counts %d", mark, role, got.Roles[role], bytes)
			}
		}
	}
	if len(counts) == 0 {
		return
	}
	peak, sum, names := reportAt("tensors").Processes[0].Tensors, int64(0), ""
	for _, bytes := range peak.Roles {
		sum += bytes
	}
	for _, module := range peak.Modules {
		names += module.Name + "\n"
	}
	if sum != peak.Live || peak.Roles["other"] >= peak.Live/20 || !strings.Contains(names, c.Module) {
		t.Errorf("at the peak of %d, with %s wanted: %+v", peak.Live, c.Module, peak)
	}
}

// Saving is a job that runs out of memory with a little less than it takes, and the remedies that are then estimated.
type Saving struct {
	// Name is that of a function in savings.py, and Mem enough for it.
	Name, Mem string
	Changes   []Change
}

// Change applies one of them. The estimate must be within Percent of the fall in the tensors' peak.
type Change struct {
	Argument, Remedy string
	Percent          float64
}

// Savings are all of them. A job that dies in its first pass shows only part of what it would save.
var Savings = []Saving{
	{"training", "14GiB", []Change{{"checkpointing", "gradient checkpointing", 20}, {"adafactor", "Adafactor", 20}, {"chunks", "chunks", 35}, {"autocast", "autocast", 35}}},
	{"generation", "6GiB", []Change{{"half", "bfloat16", 35}}},
}

// Check takes the report of the run that died, and the tensors' peak under each argument, "" among them.
func (s Saving) Check(t *testing.T, died Report, peaks map[string]int64) {
	t.Helper()
	if len(died.Findings) == 0 {
		t.Fatal("it didn't run out of memory")
	}
	for _, change := range s.Changes {
		var estimate int64
		for _, remedy := range died.Findings[0].Remedies {
			if strings.Contains(remedy.Change, change.Remedy) {
				estimate = remedy.Saves
			}
		}
		saved := peaks[""] - peaks[change.Argument]
		t.Logf("%s: estimated %d MiB, and saved %d", change.Argument, estimate/mib, saved/mib)
		if !Near(estimate, saved, change.Percent) {
			t.Errorf("%s is out by over %v%%", change.Argument, change.Percent)
		}
	}
}
