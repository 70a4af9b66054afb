//go:build hardware

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// BenchmarkPickle needs no GPU.
func BenchmarkPickle(b *testing.B) {
	path, gpumem := filepath.Join(b.TempDir(), "long.pickle"), testrig.Tool(b, "gpumem")
	process(b, "python3", testrig.Path(b, "bench/testdata/snapshot.py"), path)()
	info, err := os.Stat(path)
	testrig.Must(b, err)
	atLeast(b, "MB of snapshot", float64(info.Size())/1e6, 200)
	load := []string{"-c", "import os, pickle, sys; kept = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)", path}
	seconds := interleave(3, process(b, gpumem, "report", path), process(b, append([]string{"python3"}, load...)...))
	atMost(b, "seconds to report", seconds[0], 10)
	atMost(b, "MiB to report", residentPeakMiB(b, exec.Command(gpumem, "report", path)), 1536)
	b.Logf("pickle.load alone: %.1f s, %.0f MiB", seconds[1], residentPeakMiB(b, exec.Command("python3", load...)))
}
