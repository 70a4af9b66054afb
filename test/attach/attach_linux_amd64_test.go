package attach

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/testrig"
)

// contextBytes is what the fake driver charges for a context.
const contextBytes = 518 * mib

func leaky(s site) string { return testrig.Compile(s, "test/attach/testdata/leaky.c", "-ldl") }

func TestALeakIsFoundEachTimeAndEarlierMemoryHasItsLine(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(leaky(s)))
	for n := range int64(3) {
		r := j.record(true, "leak")
		r.grows(t, 16*mib, "step (leaky.c:")
		earlier, p := contextBytes+1024*mib+n*320*mib, r.Processes[0]
		if p.Ledger["earlier"] != earlier || p.Ledger["buffers"] != 320*mib || p.Driver != earlier+320*mib {
			t.Errorf("attach %d: %+v", n, p)
		}
	}
	j.record(true, "free")
	end := decode(t, testrig.Output(t, s.Command(testrig.Gpumem(t), "report", "--json", "--at", "exit", "a.gpumem"))).Processes[0]
	if end.Ledger["earlier"] != contextBytes+960*mib || end.Ledger["earlier"] != end.Driver {
		t.Errorf("after freeing: %+v", end)
	}
	if maps := string(testrig.Read(t, fmt.Sprintf("/proc/%d/maps", j.pid))); strings.Contains(maps, ".live") {
		t.Errorf("the spool is still mapped:\n%s", maps)
	}
}

func TestABufferThatReplacesAnEarlierOneIsNoLeak(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(leaky(s)))
	j.tell("ring")
	j.tell("ring")
	if r := j.record(true, "ring"); len(r.Findings) > 0 || r.Processes[0].Driver != contextBytes+(1024+40*16)*mib {
		t.Errorf("got %+v", r)
	}
}

func TestMemoryTakenUnseenIsSaidAndPassesNoGate(t *testing.T) {
	s := newSite(t)
	if document := s.start(s.Command(leaky(s))).recordJSON(true, "unseen"); !strings.Contains(document, "took 256 MiB through calls that attaching can't see") {
		t.Error(document)
	}
	gate := s.Command(testrig.Gpumem(t), "report", "a.gpumem", "--fail-on", "any")
	if said, _ := gate.CombinedOutput(); gate.ProcessState.ExitCode() != 1 {
		t.Errorf("%v: %s", gate.ProcessState, said)
	}
}

func TestItEndsWithTheProcessAndExplainsItsFailure(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(leaky(s)))
	if r := j.record(false, "fill"); len(r.Findings) != 1 || r.Findings[0].Kind != "oom" {
		t.Errorf("got %+v", r.Findings)
	}
	if j.finish(); j.cmd.ProcessState.ExitCode() != 1 {
		t.Error(j.cmd.ProcessState)
	}
}

func TestItEndsWithAnExec(t *testing.T) {
	s := newSite(t)
	s.start(s.Command(leaky(s))).record(false, "exec")
}

func TestAProcessUnderALeaseIsToldSo(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(testrig.Gpumem(t), "run", "-q", "--mem", "2GiB", "--enforce", "sh", "-c", "echo $$ > pid; exec "+leaky(s)))
	_, err := fmt.Sscan(string(testrig.Read(t, filepath.Join(s.Root, "pid"))), &j.pid)
	testrig.Must(t, err)
	j.record(false, "fill")
	if text := testrig.Output(t, s.Command(testrig.Gpumem(t), "report", "a.gpumem")); !strings.Contains(text, "gpumem's own") {
		t.Error(text)
	}
}

func TestTensorsFromBeforeAreListed(t *testing.T) {
	s := newSite(t)
	j := s.start(python(s, testrig.Path(t, "test/attach/testdata/training.py")))
	j.tell("train")
	r := j.record(true, "train")
	r.grows(t, mib, "train (training.py:")
	p := r.Processes[0]
	if p.Ledger["earlier"] != contextBytes || p.Ledger["buffers"] != 256*mib || p.Tensors.Live != 76*mib || p.Tensors.Count != 42 || p.Tensors.AllocConf != "max_split_size_mb:512" {
		t.Errorf("got %+v", p)
	}
}

// The process has its own mounts, PIDs and /tmp, and can't see the capture's directory or the agent.
func TestAProcessInAContainer(t *testing.T) {
	s := newSite(t)
	sandbox := []string{"--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", s.Root, "/machine", "--ro-bind", leaky(s), "/leaky"}
	for _, directory := range []string{"/usr", "/lib", "/lib64"} {
		sandbox = append(sandbox, "--ro-bind", directory, directory)
	}
	j := s.start(s.Command(testrig.Tool(t, "bwrap"), append(sandbox, "--setenv", "LD_LIBRARY_PATH", "/machine", "/leaky")...))
	for range 2 {
		_, err := fmt.Sscan(string(testrig.Read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", j.pid))), &j.pid)
		testrig.Must(t, err)
	}
	for range 2 {
		j.record(true, "leak").grows(t, 16*mib, "step (leaky.c:")
	}
	if left, err := os.ReadDir(fmt.Sprintf("/proc/%d/root/tmp", j.pid)); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}

func TestWhatCannotBeAttachedToIsLeftAlone(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(leaky(s)))
	testrig.Must(t, j.cmd.Process.Signal(syscall.SIGSTOP))
	testrig.Eventually(t, func() (bool, string) {
		status := string(testrig.Read(t, fmt.Sprintf("/proc/%d/status", j.pid)))
		return strings.Contains(status, "stopped"), status
	})
	j.refused("it is stopped")
	testrig.Must(t, j.cmd.Process.Signal(syscall.SIGCONT))
	j.tell("spin")
	j.refused("at a safe place")

	traced := s.start(s.Command(testrig.Gpumem(t), "trace", "-q", "sh", "-c", "echo $$ > pid; exec "+leaky(s)))
	_, err := fmt.Sscan(string(testrig.Read(t, filepath.Join(s.Root, "pid"))), &traced.pid)
	testrig.Must(t, err)
	traced.refused("already being recorded")
	traced.finish()
}

// A process that is in a user namespace may not trace one outside it.
func TestAForbiddenPtraceGetsTheWayRound(t *testing.T) {
	s := newSite(t)
	j := s.start(s.Command(leaky(s)))
	said, _ := s.Command(testrig.Tool(t, "unshare"), "--user", "--map-current-user", testrig.Gpumem(t), "attach", fmt.Sprint(j.pid)).CombinedOutput()
	if !strings.Contains(string(said), "forbid") || !strings.Contains(string(said), "with gpumem.trace()") {
		t.Errorf("got %s", said)
	}
}

// Half of the attaches are killed, most of them while they are getting in. Each program is new to the agent at first.
func TestFiveHundredAttachesChangeNothing(t *testing.T) {
	programs, attaches := testrig.Rounds(25), 20
	busy := testrig.Compile(t, "test/attach/testdata/busy.c", "-ldl", "-lpthread")
	var finished atomic.Int64
	t.Cleanup(func() { t.Logf("%d of %d weren't killed", finished.Load(), programs*attaches) })
	for number := range programs {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(uint64(number), 1))
			j := s.start(s.Command(busy, fmt.Sprint(number)))
			for n := range attaches {
				cmd := j.command("-q", "--for", "0.01", "-o", fmt.Sprint(n, ".gpumem"))
				if random.IntN(2) == 0 {
					testrig.Output(t, cmd)
					finished.Add(1)
					continue
				}
				testrig.Must(t, cmd.Start())
				time.Sleep(time.Duration(random.ExpFloat64() * float64(30*time.Millisecond)))
				_, _ = cmd.Process.Kill(), cmd.Wait()
			}
			if got := j.finish(); got != "unchanged\n" || !j.cmd.ProcessState.Success() {
				t.Errorf("%v: %s", j.cmd.ProcessState, got)
			}
		})
	}
}
