//go:build hardware

package bench

import (
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

func BenchmarkTraceArrays(b *testing.B) {
	b.Setenv("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.02")
	// Processes that start together would each time the kernels differently, and so choose different ones.
	// So one compiles for all.
	b.Setenv("JAX_COMPILATION_CACHE_DIR", b.TempDir())
	b.Setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
	script := testrig.Path(b, "test/cases/testdata/jobs/arrays.py")
	for _, framework := range []string{"cupy", "jax"} {
		b.Run(framework, func(b *testing.B) {
			process(b, "python3", script, framework, "healthy", "2")()
			command := []string{"python3", script, framework, "healthy", "0"}
			ours := startTimers(b, 10, command, append([]string{"traced"}, command...))
			atMost(b, "traced / untraced", slowdown(b, "traced", takeTurns(b, 5, "step", ours), ours, 1), 1.05)
		})
	}
}
