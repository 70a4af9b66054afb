//go:build hardware

package hardware

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/test/cases"
)

// obedient is the job obedient.py.
type obedient struct {
	*testing.T
	pid      int
	requests io.Writer
	answers  *bufio.Reader
}

func startObedient(t *testing.T, j jobs) obedient {
	cmd := exec.Command("python3", "obedient.py")
	cmd.Dir, cmd.Stderr, cmd.Env = j.directory, os.Stderr, append(os.Environ(), "PYTHONPATH="+testrig.Path(t, "python"))
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	testrig.Start(t, cmd)
	return obedient{t, cmd.Process.Pid, input, bufio.NewReader(output)}
}

func (o obedient) send(request string) { _, _ = fmt.Fprintln(o.requests, request) } // the answer fails too

func (o obedient) answer() (number float64) {
	_, err := fmt.Fscanln(o.answers, &number)
	testrig.Must(o, err)
	return number
}

func (o obedient) ask(request string) float64 {
	o.send(request)
	return o.answer()
}

func TestAttachFindsTheLeakAndLeavesTheJobAsItWas(t *testing.T) {
	const rate = 16 << 20
	waitIdle(t)
	j := copyJobs(t)
	job, plain := startObedient(t, j), startObedient(t, j)
	job.ask("speed")
	plain.ask("speed")
	before, plainBefore := job.ask("speed"), plain.ask("speed")

	job.send("longest_pause")
	var document bytes.Buffer
	attach := exec.Command("gpumem", "attach", fmt.Sprint(job.pid), "--json", "-o", capturePath(t))
	messages, _ := attach.StderrPipe()
	attach.Stdout = &document
	testrig.Start(t, attach)
	if said, _ := bufio.NewReader(messages).ReadString('\n'); !strings.Contains(said, "recording PID") {
		t.Fatal(said)
	}
	job.send("leak")
	pause, loss := job.answer(), job.answer()
	testrig.Must(t, attach.Process.Signal(os.Interrupt))
	testrig.Must(t, attach.Wait())
	t.Log(output(t, "gpumem", "report", capturePath(t)))
	want := cases.Case{Findings: []cases.Finding{{Kind: "growth", Message: "from step (", BytesPerIteration: rate, Remedy: "Stop keeping"}}}
	want.CheckFindings(t, cases.Decode(t, document.Bytes()))
	balanced(t, "peak")
	if want := plain.ask("leak"); loss != want {
		t.Errorf("the loss is %v, and %v without gpumem", loss, want)
	}
	t.Logf("the longest pause was %.3f s; after detaching, a step takes %.3f times as long, and the other job's %.3f",
		pause, job.ask("speed")/before, plain.ask("speed")/plainBefore)
	if got := plain.ask("leak_in_block"); math.Abs(got/rate-1) > 0.02 {
		t.Errorf("the context manager found %v bytes a step", got)
	}
}
