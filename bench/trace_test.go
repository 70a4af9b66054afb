//go:build hardware

package bench

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

func traced(b *testing.B, command ...string) []string {
	return append([]string{"gpumem", "trace", "-q", "-o", filepath.Join(b.TempDir(), "capture")}, command...)
}

// timer is a program that times one piece of work for each line that it is sent.
type timer struct {
	requests io.Writer
	answers  *bufio.Reader
	// nanos are its answers in the latest takeTurns.
	nanos []float64
}

// startTimers starts several copies of each command, because two processes of
// one program differ by more than tracing costs, through their memory layout.
func startTimers(b *testing.B, copies int, commands ...[]string) [][]timer {
	timers := make([][]timer, len(commands))
	for range copies {
		for i, command := range commands {
			if command[0] == "traced" {
				command = traced(b, command[1:]...)
			}
			cmd := exec.Command(command[0], command[1:]...)
			cmd.Stderr = os.Stderr
			input, _ := cmd.StdinPipe()
			output, _ := cmd.StdoutPipe()
			testrig.Must(b, cmd.Start())
			b.Cleanup(func() { _ = cmd.Wait() })
			defer b.Cleanup(func() { _ = input.Close() }) // runs before any Wait, so that all end together
			timers[i] = append(timers[i], timer{requests: input, answers: bufio.NewReader(output)})
		}
	}
	return timers
}

// takeTurns has the timers work one at a time, and returns each command's median in nanoseconds.
func takeTurns(b *testing.B, rounds int, request string, timers [][]timer) []float64 {
	samples, medians := make([][]float64, len(timers)), make([]float64, len(timers))
	for round := range rounds + 1 {
		for turn := range len(timers) * len(timers[0]) {
			i, nanos := (round+turn)%len(timers), 0.0
			t := &timers[i][turn/len(timers)]
			_, _ = fmt.Fprintln(t.requests, request) // the answer fails too
			_, err := fmt.Fscanln(t.answers, &nanos)
			testrig.Must(b, err)
			if round > 0 {
				samples[i], t.nanos = append(samples[i], nanos), append(t.nanos[:round-1], nanos)
			}
		}
	}
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians
}

// standardError is that of a command's time, from the spread of its copies' medians.
func standardError(copies []timer) float64 {
	n, sum, squares := float64(len(copies)), 0.0, 0.0
	for _, t := range copies {
		m := median(t.nanos)
		sum, squares = sum+m, squares+m*m
	}
	return math.Sqrt((squares - sum*sum/n) / (n - 1) / n)
}

func BenchmarkTraceCalls(b *testing.B) {
	calls := testrig.Compile(b, "bench/testdata/calls.cu", "-O2", "-arch=native")
	timers := startTimers(b, 20, []string{calls}, []string{"traced", calls}, []string{calls})
	for _, c := range []struct {
		request string
		target  float64
	}{{"launch", 50}, {"small", 2000}, {"large", 2000}} {
		whole, t := takeTurns(b, 3, c.request+" whole", timers[:1]), takeTurns(b, 15, c.request+" excess", timers)
		b.Logf("%s: %.0f ns; beyond the driver's %.0f ns, traced %.0f ns, and untraced again %.0f ns", c.request, whole[0], t[0], t[1], t[2])
		atMost(b, "added ns", t[1]-(t[0]+t[2])/2, c.target)
		atMost(b, "ns between the untraced, which is the method's noise", math.Abs(t[0]-t[2]), c.target)
	}
}

func BenchmarkTraceStartUp(b *testing.B) {
	calls := testrig.Compile(b, "bench/testdata/calls.cu", "-O2", "-arch=native")
	t := interleave(9, process(b, calls), process(b, traced(b, calls)...))
	b.Logf("whole run %.0f ms, and traced %.0f ms", t[0]*1e3, t[1]*1e3)
	atMost(b, "added ms", (t[1]-t[0])*1e3, 100)
}

// slowdown logs how much slower command i is than the first, and returns their ratio.
func slowdown(b *testing.B, what string, medians []float64, timers [][]timer, i int) float64 {
	spread := math.Hypot(standardError(timers[0]), standardError(timers[i]))
	b.Logf("%s: %+.2f%% of %.2f ms, with a standard error of %.2f", what, 100*(medians[i]/medians[0]-1), medians[0]/1e6, 100*spread/medians[0])
	return medians[i] / medians[0]
}

// besideTheRecorder times a script's requests untraced, traced, and with PyTorch's own recorder.
func besideTheRecorder(b *testing.B, script string, rounds int, requests ...string) {
	script = testrig.Path(b, script)
	peer := startTimers(b, 1, []string{"python3", script, "history"})
	ours := startTimers(b, 10, []string{"python3", script}, []string{"traced", "python3", script})
	for _, request := range requests {
		t := takeTurns(b, rounds, request, ours)
		atMost(b, request+", traced / untraced", slowdown(b, request+", traced", t, ours, 1), 1.03)
		b.Logf("%s, with _record_memory_history: %+.0f%%", request, 100*(takeTurns(b, 3, request, peer)[0]/t[0]-1))
	}
}

func BenchmarkTraceStep(b *testing.B) { besideTheRecorder(b, "bench/testdata/step.py", 7, "step") }

func BenchmarkTraceLlama(b *testing.B) {
	besideTheRecorder(b, "bench/testdata/llama.py", 5, "train", "generate")
}

func BenchmarkTraceOptions(b *testing.B) {
	step := testrig.Path(b, "bench/testdata/step.py")
	peer := startTimers(b, 1, []string{"compute-sanitizer", "--log-file", os.DevNull, "python3", step})
	ours := startTimers(b, 10, []string{"python3", step}, []string{"traced", "--guard", "python3", step}, []string{"traced", "--no-tensors", "python3", step})
	p := takeTurns(b, 1, "step", peer) // the rest have started by the time that it has
	t := takeTurns(b, 7, "step", ours)
	b.Logf("under compute-sanitizer: %.1f times", p[0]/t[0])
	atMost(b, "guarded / untraced", slowdown(b, "guarded", t, ours, 1), 1.10)
	atMost(b, "without tensors / untraced", slowdown(b, "without tensors", t, ours, 2), 1.02)
}

// Nothing spills here, so the flag must add no more than the method's noise, taken as three standard errors.
func BenchmarkSpillUnused(b *testing.B) {
	calls, step := testrig.Compile(b, "bench/testdata/calls.cu", "-O2", "-arch=native"), testrig.Path(b, "bench/testdata/step.py")
	for name, c := range map[string]struct{ command, requests []string }{
		"calls": {[]string{calls}, []string{"small whole", "large whole"}},
		"step":  {[]string{"python3", step}, []string{"step"}},
	} {
		b.Run(name, func(b *testing.B) {
			ours := startTimers(b, 10, append([]string{"traced"}, c.command...), append([]string{"traced", "--spill"}, c.command...))
			for _, request := range c.requests {
				t := takeTurns(b, 7, request, ours)
				slowdown(b, request+", with --spill", t, ours, 1)
				atMost(b, request+", added ns", t[1]-t[0], 3*math.Hypot(standardError(ours[0]), standardError(ours[1])))
			}
		})
	}
}
