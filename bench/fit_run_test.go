//go:build hardware

package bench

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/trace/recorder"
)

// tensorCapture records a program that replaces its 2,000 tensors in random order, with sizes from 512 bytes to 64 MiB.
// That leaves the allocator far more free blocks than a training loop does.
func tensorCapture(b *testing.B, events uint64) string {
	const live = 2000
	path := filepath.Join(b.TempDir(), "tensors.gpumem")
	recording, err := recorder.Create(path, recorder.Options{MaxBytes: 1 << 40, Model: replay.Model(ledger.Watch{})})
	testrig.Must(b, err)
	run, random, stream := eventtest.Start(), rand.New(rand.NewPCG(1, 1)), eventtest.StreamOf(b, path, os.Getpid())
	line := run.Line(1, "")
	var held [live]int64
	for run.Events < events {
		slot := random.Uint64N(live)
		run.Tensor(0, (slot+1)<<30, -held[slot])
		held[slot] = 512 * (1 + random.Int64N(1<<random.IntN(18)))
		run.Tensor(line, (slot+1)<<30, held[slot])
		if len(run.Records) > 8<<20 {
			stream.Flush(b, run)
			testrig.Must(b, recording.Drain())
		}
	}
	stream.Flush(b, run)
	recording.Finish(capture.End{Status: new(0)})
	return path
}

// BenchmarkFitRun needs no GPU.
func BenchmarkFitRun(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	short, long := tensorCapture(b, 1e6), tensorCapture(b, 10e6)
	read := func(path string) (*replay.Run, []replay.Demand) {
		run, demands, err := replay.Demands(replay.File(path), false)
		testrig.Must(b, err)
		return run, demands
	}
	once := func(path string) func() {
		return func() {
			_, demands := read(path)
			if !demands[0].Replay(allocator.Scenario{Settings: allocator.Settings{Expandable: true}}).Fits {
				b.Error("the replay stopped")
			}
		}
	}
	whole := func(path string) func() {
		return func() {
			run, demands := read(path)
			runs.Predict(run, demands, runs.Target{}, new(allocator.Expandable))
		}
	}
	t := interleave(3, once(short), once(long), whole(short), whole(long))
	atMost(b, "seconds to read, check and replay 10 million events", t[1], 5)
	atMost(b, "times as long as a tenth of them", t[1]/t[0], 12)
	b.Logf("with the needs of two settings: %.1f s, and %.1f s for a tenth", t[3], t[2])
	b.Logf("peak heap: %.0f MiB", peakHeapMiB(whole(long)))
}
