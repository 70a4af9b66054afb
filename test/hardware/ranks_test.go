//go:build hardware

package hardware

import (
	"path/filepath"
	"testing"
)

func TestTorchrunsRanksAreCompared(t *testing.T) {
	script := filepath.Join(copyJobs(t).directory, "uneven.py")
	_, summary := run(t, 0, "gpumem", "trace", "-o", capturePath(t), "--", "torchrun", "--standalone", "--nproc-per-node", "2", script)
	contains(t, summary, "rank 0: grows 16 MiB an iteration, from step (uneven.py:", "rank 0: holds ", "of it from step (uneven.py:", "2 ranks on 1 host")
}
