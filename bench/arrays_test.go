//go:build hardware

package bench

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// Traced and untraced processes take turns, and each gives the mean of 3,000 steps.
func BenchmarkTraceArrays(b *testing.B) {
	traced := []string{testrig.Tool(b, "gpumem"), "trace", "-q", "-o", filepath.Join(b.TempDir(), "arrays.gpumem"), "--"}
	for _, framework := range []string{"jax", "cupy"} {
		var seconds [2][]float64
		for turn := range 10 {
			command := slices.Concat([][]string{{"env"}, traced}[turn%2], []string{"python3", testrig.Path(b, "test/cases/testdata/jobs/arrays.py"), framework, "healthy", "3000"})
			var own struct {
				Step float64 `json:"step_seconds"`
			}
			testrig.Must(b, json.Unmarshal([]byte(testrig.Output(b, exec.Command(command[0], command[1:]...))), &own))
			seconds[turn%2] = append(seconds[turn%2], own.Step)
		}
		atMost(b, framework+": traced / untraced", median(seconds[1])/median(seconds[0]), 1.05)
	}
}
