//go:build hardware

package bench

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpumem/gpumem/internal/testrig"
)

// Package testing goes on while a benchmark is panicking, so after the last one it could exit with success.
func TestMain(m *testing.M) {
	m.Run()
	time.Sleep(time.Second)
}

// interleave times each contender once a round, in rotating order and after one
// round of warming up, and returns their medians in seconds.
func interleave(rounds int, contenders ...func()) []float64 {
	samples := make([][]float64, len(contenders))
	for round := range rounds + 1 {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			start := time.Now()
			contenders[i]()
			samples[i] = append(samples[i], time.Since(start).Seconds())
		}
	}
	medians := make([]float64, len(contenders))
	for i := range samples {
		medians[i] = median(samples[i][1:])
	}
	return medians
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// process returns a contender that runs a command to its end.
func process(b *testing.B, command ...string) func() {
	return func() {
		if err := exec.Command(command[0], command[1:]...).Run(); err != nil {
			b.Fatalf("%v: %v", command, err)
		}
	}
}

func processorTimeOf(b *testing.B, pid int) time.Duration {
	var used unix.Timespec
	testrig.Must(b, unix.ClockGettime(int32(^pid<<3|2), &used)) // as clock_getcpuclockid
	return time.Duration(used.Nano())
}

func atMost(b *testing.B, what string, got, target float64) {
	b.Helper()
	b.Logf("%s: %.3f (target: at most %g)", what, got, target)
	if got > target {
		b.Fail()
	}
}

func atLeast(b *testing.B, what string, got, target float64) {
	b.Helper()
	b.Logf("%s: %.3f (target: at least %g)", what, got, target)
	if got < target {
		b.Fail()
	}
}
