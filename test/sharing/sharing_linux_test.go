package sharing

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/testrig"
)

// site is a fake machine with one 16 GiB card, which every user can reach.
type site struct {
	*testing.T
	testrig.Machine
}

func newSite(t *testing.T) site {
	t.Parallel()
	s := site{t, testrig.NewMachine(t, "gpu total=17179869184 reserved=0\n")}
	s.InstallCUDA()
	testrig.Output(t, exec.Command("install", testrig.Gpumem(t), s.Root))
	for _, dir := range []string{s.Root, filepath.Dir(s.Root)} {
		testrig.Must(t, os.Chmod(dir, 0o755))
	}
	return s
}

func (s site) gpumem(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.Root, "gpumem"), args...)
	cmd.Dir, cmd.Env = s.Root, []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + s.Root, "GPUMEM_STATE_DIR=state", "XDG_CACHE_HOME=" + s.Root + "/cache"}
	return cmd
}

// job prints its PID once it runs, and ends with its input.
type job struct {
	wrapper *exec.Cmd
	input   *os.File
	output  io.Reader
}

func (s site) start(memory string, command ...string) job {
	if command == nil {
		command = []string{"./drive", "wait"}
	}
	cmd := s.gpumem(append([]string{"run", "-q", "--mem", memory}, command...)...)
	// Not the command's own pipes, which would close with the wrapper.
	jobInput, input, _ := os.Pipe()
	output, jobOutput, _ := os.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = jobInput, jobOutput, jobOutput
	testrig.Must(s, cmd.Start())
	_, _ = jobInput.Close(), jobOutput.Close()
	s.Cleanup(func() { _, _, _, _ = input.Close(), output.Close(), cmd.Process.Kill(), cmd.Wait() })
	return job{cmd, input, bufio.NewReader(output)}
}

// running waits for the job to start, and returns nil if it never does.
func (j job) running() *os.Process {
	var pid int
	if _, err := fmt.Fscanln(j.output, &pid); err != nil {
		return nil
	}
	p, _ := os.FindProcess(pid)
	return p
}

type listed struct {
	User    string
	Stopped bool
	Devices []struct {
		Used int64 `json:"used_bytes"`
	}
}

// settle waits until the queue has so many holders and waiters.
func (s site) settle(holders, waiters int) (state struct{ Holders, Waiters []listed }) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		out, err := s.gpumem("queue", "--json").Output()
		testrig.Must(s, err)
		testrig.Must(s, json.Unmarshal(out, &state))
		if len(state.Holders) == holders && len(state.Waiters) == waiters {
			return state
		} else if time.Now().After(deadline) {
			s.Fatalf("want %d holders and %d waiters: %s", holders, waiters, out)
		}
	}
}

func TestLeaseOutlivesItsWrapperAndNotItsJob(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			first := s.start("10G", "./drive", "context", "alloc=1048576", "wait")
			process := first.running()
			second := s.start("10G")
			s.settle(1, 1)
			testrig.Must(t, first.wrapper.Process.Signal(signal))
			time.Sleep(200 * time.Millisecond)
			if used := s.settle(1, 1).Holders[0].Devices[0].Used; used != 1542<<20 {
				t.Errorf("it holds %d", used)
			}
			testrig.Must(t, process.Kill())
			s.settle(1, 0)
			if second.running() == nil {
				t.Error("the waiter didn't start")
			}
		})
	}
}

func TestOrderAndPassing(t *testing.T) {
	s := newSite(t)
	first := s.start("8G")
	s.settle(1, 0)
	large := s.start("12G")
	s.settle(1, 1)
	s.start("3G").running()
	s.start("3G") // there is room, but it would delay the large job
	s.settle(2, 2)
	testrig.Must(t, first.input.Close())
	s.settle(2, 1)
	if large.running() == nil {
		t.Error("the large job didn't start")
	}
}

func TestStoppedWaiterIsPassedOver(t *testing.T) {
	s := newSite(t)
	first := s.start("10G")
	s.settle(1, 0)
	stopped := s.start("10G")
	s.settle(1, 1)
	last := s.start("10G")
	s.settle(1, 2)
	testrig.Must(t, stopped.wrapper.Process.Signal(syscall.SIGSTOP))
	testrig.Must(t, first.input.Close())
	if last.running() == nil || !s.settle(1, 1).Waiters[0].Stopped {
		t.Fatal("the stopped waiter isn't shown as one")
	}
	testrig.Must(t, stopped.wrapper.Process.Signal(syscall.SIGCONT))
	testrig.Must(t, last.input.Close())
	if stopped.running() == nil {
		t.Error("it lost its place")
	}
}

func TestWhatACommandLeavesRunningKeepsTheLease(t *testing.T) {
	s := newSite(t)
	j := s.start("10G", "sh", "-c", "exec 3<&0; ./drive context wait <&3 &")
	j.running()
	testrig.Must(t, j.wrapper.Wait())
	if used := s.settle(1, 0).Holders[0].Devices[0].Used; used != 518<<20 {
		t.Errorf("it holds %d", used)
	}
	testrig.Must(t, j.input.Close())
	s.settle(0, 0)
}

func TestAnotherUserCountsALeaseAndCannotRemoveIt(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	s := newSite(t)
	s.start("10G").running()
	asOther := func(args ...string) int {
		cmd := s.gpumem(append([]string{"run", "--no-wait", "--mem"}, args...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
		log, _ := cmd.CombinedOutput()
		t.Logf("%s", log)
		return cmd.ProcessState.ExitCode()
	}
	if removal, large := asOther("1G", "sh", "-c", "rm -f state/*"), asOther("10G", "true"); removal != 1 || large != 124 {
		t.Errorf("statuses %d and %d", removal, large)
	}
}

// The fake refuses what the card can't hold, and a job then prints the failure.
func TestThousandJobsWithRandomKills(t *testing.T) {
	s := newSite(t)
	var workers sync.WaitGroup
	var finished atomic.Int64
	for worker := range uint64(20) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(1, worker))
			for range testrig.Rounds(50) {
				mib, pause := 600+random.IntN(5000), fmt.Sprint("sleep=", random.IntN(20))
				j := s.start(fmt.Sprint(mib, "M"), "./drive", "wait", pause, "context", fmt.Sprint("alloc=", (mib-520)<<10), pause, "probe")
				fate, delay := random.IntN(10), time.Duration(random.IntN(30))*time.Millisecond
				if fate == 0 { // starting, waiting or claiming
					time.AfterFunc(10*delay, func() { _ = j.wrapper.Process.Kill() })
				}
				process := j.running()
				_ = j.input.Close()
				time.Sleep(delay)
				if fate == 1 {
					_ = j.wrapper.Process.Kill()
				} else if fate == 2 && process != nil {
					_ = process.Kill()
				}
				rest, _ := io.ReadAll(j.output)
				if err := j.wrapper.Wait(); string(rest) == "a driver is absent\n" {
					finished.Add(1)
				} else if len(rest) > 0 || fate != 0 && fate != 2 {
					t.Errorf("fate %d: %v: %q", fate, err, rest)
				}
			}
		})
	}
	workers.Wait()
	s.settle(0, 0)
	left, _ := os.ReadDir(filepath.Join(s.Root, "state"))
	for _, file := range left {
		// One killed before it wrote anything is no lease, and is swept a minute later.
		if info, _ := file.Info(); info.Size() > 0 || filepath.Ext(file.Name()) != ".lease" {
			t.Errorf("left %v", file)
		}
	}
	t.Logf("%d finished", finished.Load())
}
