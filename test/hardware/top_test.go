//go:build hardware

package hardware

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/testrig"
)

// leased starts a job that ends with its input, at the end of the test, and returns its output.
func leased(t *testing.T, memory string, args ...string) *bufio.Reader {
	cmd := exec.Command("gpumem", append([]string{"run", "-q", "-i", "0", "--mem", memory}, args...)...)
	cmd.Dir, cmd.Stderr = testrig.Path(t, "test/hardware/testdata"), os.Stderr
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	testrig.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return bufio.NewReader(output)
}

// With KEEP_CAPTURES set, this leaves top.cast there, which scripts/top_image.py draws.
func TestTopShowsATracedJobAndLeases(t *testing.T) {
	hold := fixture(t, "hold.cu")
	waitIdle(t)
	total := gpu(t).Total
	training := leased(t, "24GiB", "gpumem", "trace", "-q", "-o", capturePath(t), "python3", "train.py")
	top := testrig.NewTerminal(t, exec.Command("gpumem", "top", "-i", "0", "-d", "0.15"), 100, 28)
	defer top.Save(filepath.Join(cmp.Or(os.Getenv("KEEP_CAPTURES"), t.TempDir()), "top.cast"))
	top.Await(`^1 lease, 0 waiting`)
	leased(t, "40%", hold, fmt.Sprint(total/3))
	top.Await(`^2 leases, 0 waiting`)
	testrig.Start(t, exec.Command("gpumem", "run", "-q", "-i", "0", "--mem", "55%", hold, fmt.Sprint(total/2)))
	if line, err := training.ReadString('\n'); line != "trained\n" {
		t.Fatalf("the job printed %q: %v", line, err)
	}
	d := gpu(t)
	if len(d.Processes) != 2 {
		t.Fatalf("%+v", d)
	}
	holder, trainer := d.Processes[0], d.Processes[1]

	top.Press("\x1b[B")
	time.Sleep(time.Second / 2) // for a reading at rest
	top.Mark("overview")
	contains(t, top.Screen(), "used "+size.Format(d.Used), "free "+size.Format(d.Free), "2 leases, 1 waiting", "waiting hold",
		fmt.Sprint(" 0 ", holder.PID), size.Format(holder.Used), fmt.Sprint("> 0 ", trainer.PID), size.Format(trainer.Used), "*python")

	top.Press("\r")
	top.Await(`ledger on GPU|no ledger`)
	time.Sleep(time.Second / 10) // for the rest of the frame
	top.Mark("ledger")
	contains(t, top.Screen(), "total "+size.Format(trainer.Used), "from train (train.py:", "tensors, by role", "Adam", "tensors, by line")
}
