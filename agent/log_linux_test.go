package agent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

func TestTensorsAreTimedInOrderAndNeverInTheFuture(t *testing.T) {
	m := newMachine(t, "gpu\n")
	c, output := record(t, m, strictAgent(t, "cc"), script(t, m, pythons()[0], "times.py"))
	var bounds map[int64][2]int64
	testrig.Must(t, json.Unmarshal([]byte(output), &bounds))
	times := map[int64]int64{}
	for _, b := range c.Processes[0].Tensors {
		times[b.Bytes] = b.Time
	}
	const slewNanos, closeNanos = 2_000, 20_000
	early := 0
	for size, b := range bounds {
		if times[size] > b[1]+slewNanos || times[size] < times[size-1] {
			t.Fatalf("tensor %d, made within %v, is timed at %d, and the one before at %d", size, b, times[size], times[size-1])
		}
		if times[size] < b[0]-closeNanos {
			early++
		}
	}
	// A thread that is put aside while it reads the clock spoils the next two milliseconds.
	if len(times) != 3999 || early > len(times)/2 {
		t.Errorf("of %d tensors, %d are timed early", len(times), early)
	}
}

// launchCounts watches the count of launches that tensors carry.
type launchCounts struct{ latest, falls int64 }

func (*launchCounts) Freed(*ledger.Process, *ledger.Buffer) {}

func (c *launchCounts) Applied(_ *ledger.Process, e event.Event) {
	if e.Type == event.Tensor {
		if e.Tensor().Launches() < c.latest {
			c.falls++
		}
		c.latest = e.Tensor().Launches()
	}
}

func TestAnotherThreadNeverSeesTheLaunchCountFall(t *testing.T) {
	m := newMachine(t, "gpu\n")
	m.InstallTorch()
	program := filepath.Join(m.Root, "launches")
	run(t, "cc", "testdata/launches.c", "-o", program, "-L"+m.Root, "-lc10_cuda", "-lc10", "-l:libcuda.so.1", "-lpthread")
	record(t, m, strictAgent(t, "cc"), exec.Command(program))
	var counts launchCounts
	c, err := replay.Open(capturePath(m), ledger.Watch{Observer: &counts})
	testrig.Must(t, err)
	if total := c.Streams[0].Head.Launches; counts.falls > 0 || total != 600_000 {
		t.Errorf("the count fell %d times, and ended at %d", counts.falls, total)
	}
}

func TestSegmentsAreWrittenOverOnlyOnceRecorded(t *testing.T) {
	m := newMachine(t, "gpu\n")
	cmd := script(t, m, pythons()[0], "batches.py")
	recorder := recorderFor(t, m, strictAgent(t, "cc"), cmd)
	found, err := spool.Find(capturePath(m))
	testrig.Must(t, err)
	live := string(found)
	cmd.Stderr = os.Stderr
	requests, _ := cmd.StdinPipe()
	answers, _ := cmd.StdoutPipe()
	testrig.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = requests.Close(), cmd.Wait() })

	// Batch N ends in segment N. The recorder keeps up with the first four, falls behind, and catches up.
	const batches = 10
	var segments [batches + 1]os.FileInfo
	for n := 1; n <= batches; n++ {
		_, _ = fmt.Fprintln(requests, n) // the answer fails too
		_, err := fmt.Fscanln(answers, new(string))
		testrig.Must(t, err)
		segments[n] = holdSegment(t, live, n)
		if n <= 4 || n >= 8 {
			testrig.Must(t, recorder.Drain())
		}
	}
	_, _, refusal := unix.Syscall(unix.SYS_MADVISE, 0, 0, unix.MADV_POPULATE_WRITE)
	canReuse := refusal == 0 // from Linux 5.14
	for n := 3; n <= batches; n++ {
		if want := canReuse && (n <= 5 || n >= 9); os.SameFile(segments[n], segments[n-2]) != want {
			t.Errorf("whether segment %d is segment %d's file should be %v", n, n-2, want)
		}
	}
	if left, _ := os.ReadDir(live); len(left) != 5 {
		t.Errorf("the spool holds %v, want its status, its recorder, a head and two segments", left)
	}

	_, _ = requests.Close(), cmd.Wait()
	var kept []int64
	for _, b := range replay.Finish(recorder.Finish(capture.End{})).Processes[0].Tensors {
		kept = append(kept, b.Bytes)
	}
	slices.Sort(kept)
	if !slices.Equal(kept, []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) {
		t.Errorf("the tensors kept have %v bytes", kept)
	}
}

// holdSegment keeps a segment open, so that no other file gets its inode.
func holdSegment(t *testing.T, directory string, number int) os.FileInfo {
	names, _ := filepath.Glob(fmt.Sprint(directory, "/*.", number))
	if len(names) != 1 {
		t.Fatalf("segment %d is %q", number, names)
	}
	file, err := os.Open(names[0])
	testrig.Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	info, err := file.Stat()
	testrig.Must(t, err)
	return info
}
