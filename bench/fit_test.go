//go:build hardware

package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// peakMiB runs a command and returns its peak resident memory, which bounds its heap.
// It logs what explains a slow run: tens of thousands of faults mean that it got no huge pages.
func peakMiB(b *testing.B, command ...string) float64 {
	cmd := exec.Command(command[0], command[1:]...)
	testrig.Must(b, cmd.Run())
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	b.Logf("%v user, %v system, %d page faults", cmd.ProcessState.UserTime(), cmd.ProcessState.SystemTime(), usage.Minflt)
	return float64(usage.Maxrss) / 1024
}

func BenchmarkFitLibtorch(b *testing.B) {
	library := testrig.Libtorch(b)
	fit := []string{"gpumem", "fit", library, "--gpu", "H100 SXM"}
	t := interleave(5, process(b, "cuobjdump", "-res-usage", "-arch", "sm_90", library), process(b, fit...), process(b, append(fit, "--json")...))
	b.Logf("cuobjdump %.3f s, fit %.3f s, with --json %.3f s", t[0], t[1], t[2])
	atLeast(b, "cuobjdump / fit", t[0]/t[1], 5)
	atLeast(b, "cuobjdump / fit --json", t[0]/t[2], 5)
	atMost(b, "peak resident MiB", peakMiB(b, fit...), 256)
	atMost(b, "peak resident MiB, with --json", peakMiB(b, append(fit, "--json")...), 256)
}

func BenchmarkFitScaling(b *testing.B) {
	fatbin := testrig.Read(b, testrig.Compile(b, "kernel/testdata/kernels.cu", "-fatbin", "-arch=sm_90", "--compress-mode=size"))
	log := testrig.Read(b, testrig.Path(b, "examples/align.log"))
	for kind, unit := range map[string]func(int) []byte{
		"fatbin": func(int) []byte { return fatbin },
		"log":    func(i int) []byte { return bytes.ReplaceAll(log, []byte("_reads"), fmt.Appendf(nil, "%06d", i)) },
	} {
		fit := func(copies int) func() {
			var data []byte
			for i := range copies {
				data = append(data, unit(i)...)
			}
			path := filepath.Join(b.TempDir(), kind)
			testrig.Write(b, path, data)
			return process(b, "gpumem", "fit", path, "--gpu", "H100 SXM")
		}
		t := interleave(3, fit(2000), fit(20000))
		b.Logf("%s: %.3f s, and ten times as much %.3f s", kind, t[0], t[1])
		atMost(b, "ratio", t[1]/t[0], 11)
	}
}
