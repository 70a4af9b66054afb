package attach

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

const mib = 1 << 20

type site struct {
	*testing.T
	testrig.Machine
}

var agentBuilt sync.Once

func newSite(t *testing.T) site {
	t.Parallel()
	s := site{t, testrig.NewMachine(t, "gpu\n")}
	s.InstallCUDA()
	agentBuilt.Do(func() { testrig.Output(t, s.Command(testrig.Gpumem(t), "trace", "-q", "-o", "warm", "true")) })
	return s
}

// job is a program that answers each line with one of its own.
type job struct {
	site
	cmd    *exec.Cmd
	pid    int
	input  io.WriteCloser
	output *bufio.Reader
}

// start returns once the program has printed its first line.
func (s site) start(cmd *exec.Cmd) *job {
	j := &job{site: s, cmd: cmd}
	j.input, _ = cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	cmd.Stderr, j.output = cmd.Stdout, bufio.NewReader(output)
	testrig.Start(s, cmd)
	if first, _ := j.output.ReadString('\n'); first != "ok\n" && first != "ready\n" {
		s.Fatalf("%v printed %q, and %q", cmd, first, j.finish())
	}
	j.pid = cmd.Process.Pid
	return j
}

func (j *job) tell(line string) {
	_, _ = fmt.Fprintln(j.input, line) // the answer fails too
	_, _ = j.output.ReadString('\n')
}

// finish ends its input, and returns the rest of its output.
func (j *job) finish() string {
	_ = j.input.Close()
	rest, _ := io.ReadAll(j.output)
	_ = j.cmd.Wait() // the state says more
	return string(rest)
}

func (j *job) command(flags ...string) *exec.Cmd {
	return j.Command(testrig.Gpumem(j), append([]string{"attach", fmt.Sprint(j.pid)}, flags...)...)
}

// record attaches for some lines, and returns the summary. The last line may end the recording, in place of Ctrl-C.
func (j *job) record(interrupt bool, lines ...string) report {
	j.Helper()
	return decode(j.T, j.recordJSON(interrupt, lines...))
}

func (j *job) recordJSON(interrupt bool, lines ...string) string {
	j.Helper()
	var document bytes.Buffer
	cmd := j.command("--json", "-o", "a.gpumem")
	messages, _ := cmd.StderrPipe()
	cmd.Stdout = &document
	testrig.Start(j, cmd)
	if said, _ := bufio.NewReader(messages).ReadString('\n'); !strings.Contains(said, "recording PID") {
		j.Fatal(said)
	}
	for _, line := range lines {
		j.tell(line)
	}
	if interrupt {
		testrig.Must(j, cmd.Process.Signal(syscall.SIGINT))
	}
	testrig.Must(j, cmd.Wait())
	return document.String()
}

// refused checks that attaching fails, and why.
func (j *job) refused(reason string) {
	j.Helper()
	cmd := j.command("--for", "0.1", "-o", "refused.gpumem")
	if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(said), reason) {
		j.Errorf("%v, want %q: %s", cmd.ProcessState, reason, said)
	}
	if left := testrig.Output(j, j.Command("sh", "-c", "ls | grep refused || true")); left != "" {
		j.Errorf("it left %s", left)
	}
}

type report struct {
	Partial  bool
	Warnings []string
	Findings []struct {
		Kind, Site, Cause string
		Rate              int64 `json:"bytes_per_iteration"`
	}
	Processes []struct {
		Driver  int64 `json:"driver_bytes"`
		Ledger  map[string]int64
		Tensors struct {
			Live      int64  `json:"live_bytes"`
			Count     int64  `json:"live_count"`
			AllocConf string `json:"alloc_conf"`
		}
	}
}

func decode(t *testing.T, document string) (r report) {
	t.Helper()
	testrig.Must(t, json.Unmarshal([]byte(document), &r))
	if len(r.Processes) != 1 || r.Partial || len(r.Warnings) > 0 {
		t.Fatalf("it isn't one whole process: %s", document)
	}
	return r
}

func (r report) grows(t *testing.T, rate int64, site string) {
	t.Helper()
	if len(r.Findings) != 1 || r.Findings[0].Kind != "growth" || r.Findings[0].Rate != rate || !strings.HasPrefix(r.Findings[0].Site, site) {
		t.Errorf("want growth of %d from %s, got %+v", rate, site, r.Findings)
	}
}
