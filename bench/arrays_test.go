//go:build hardware

package bench

import (
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

func BenchmarkTraceArrays(b *testing.B) {
	b.Setenv("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.02")
	// Processes that start together would each time the kernels differently, and so choose different ones.
	b.Setenv("XLA_FLAGS", "--xla_gpu_autotune_level=0")
	script, timers := testrig.Path(b, "test/cases/testdata/jobs/arrays.py"), map[string][][]timer{}
	for _, framework := range []string{"cupy", "jax"} {
		command := []string{"python3", script, framework, "healthy", "0"}
		timers[framework] = startTimers(b, 4, command, append([]string{"traced"}, command...))
	}
	for _, ours := range timers {
		takeTurns(b, 1, "step", ours) // so that all have started
	}
	for framework, ours := range timers {
		t := takeTurns(b, 4, "step", ours)
		atMost(b, framework+", traced / untraced", slowdown(b, framework+", traced", t, ours, 1), 1.05)
	}
}
