//go:build hardware

package bench

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/sys/parallel"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
)

// manyRanks writes a job whose ranks each keep 1,000 tensors, and make 500 more in each step. Rank 700 leaks.
func manyRanks(b *testing.B, ranks int, events uint64) (folder string) {
	const kept, lines, page = 1000, 500, 1 << 20
	folder = b.TempDir()
	parallel.For(ranks, func(rank int) {
		r, random := eventtest.Start(), rand.New(rand.NewPCG(uint64(rank), 1))
		r.Segment(1<<40, 8<<30)
		var stacks [lines]uint32
		for i := range stacks {
			stacks[i] = r.Line(uint64(10+i), "")
		}
		for i := range uint64(kept) {
			r.Tensor(stacks[0], 1<<40+i*page, page)
		}
		for step := uint64(0); r.Events < events; step++ {
			var sizes [lines]int64
			for i := uint64(2); i < lines; i++ {
				sizes[i], r.Launches = page-512*random.Int64N(8), r.Launches+1
				r.Tensor(stacks[i], 1<<40+(kept+i)*page, sizes[i])
			}
			if rank == 700 {
				r.Tensor(stacks[1], 1<<40+(kept+lines+16*step)*page, 16*page)
			}
			for i := uint64(2); i < lines; i++ {
				r.Tensor(0, 1<<40+(kept+i)*page, -sizes[i])
			}
		}
		r.Read(eventtest.FreshBytes + 8<<30)
		testrig.Write(b, filepath.Join(folder, fmt.Sprint(rank, ".gpumem")), replaytest.RankCapture(rank, ranks, 0, r))
	})
	return folder
}

// BenchmarkRanks needs no GPU.
func BenchmarkRanks(b *testing.B) {
	const ranks = 1024
	report := func(args ...string) (output string, seconds, peakMiB float64) {
		cmd, start := exec.Command("gpumem", append([]string{"report"}, args...)...), time.Now()
		cmd.Env = append(cmd.Environ(), "GOMAXPROCS=2", "GOGC=100")
		var text strings.Builder
		cmd.Stdout = &text
		peakMiB = residentPeakMiB(b, cmd)
		return text.String(), time.Since(start).Seconds(), peakMiB
	}
	long := manyRanks(b, ranks, 100_000)
	text, seconds, peakMiB := report(long)
	b.Log("\n" + text)
	if !strings.Contains(text, "rank 700: holds") {
		b.Error("the rank that differs isn't named")
	}
	atMost(b, "seconds", seconds, 60)
	atMost(b, "MiB", peakMiB, 1024)
	atMost(b, "lines", float64(strings.Count(text, "\n")), 40)
	_, _, shortMiB := report(manyRanks(b, ranks, 10_000))
	atMost(b, "memory, against a tenth of the events", peakMiB/shortMiB, 1.5)
	page, seconds, peakMiB := report(long, "--format", "html")
	b.Logf("the page took %.0f s and %.0f MiB", seconds, peakMiB)
	atMost(b, "MB of page", float64(len(page))/1e6, 20)
}
