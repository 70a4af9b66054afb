package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpumem/gpumem/internal/sys/host"
	"github.com/gpumem/gpumem/internal/testrig"
)

func TestTheTightestCgroupBoundsWhatIsAvailable(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		8192: {"proc/self/cgroup": "0::/job\n", "sys/fs/cgroup/job/memory.max": "max\n", "sys/fs/cgroup/job/memory.current": "5\n"},
		700: {
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/memory.max": "1000\n", "sys/fs/cgroup/job/memory.current": "400\n",
			"sys/fs/cgroup/job/memory.stat": "anon 300\ninactive_file 100\n",
		},
		600: {
			"proc/self/cgroup": "5:cpu:/a\n4:memory:/docker/unseen\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "400\n",
		},
	} {
		root := t.TempDir()
		files["proc/meminfo"] = "MemTotal: 16 kB\nMemAvailable: 8 kB\n"
		for name, text := range files {
			testrig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
			testrig.Write(t, filepath.Join(root, name), []byte(text))
		}
		if got := host.At(root).AvailableMemory(); got == nil || *got != want {
			t.Errorf("%v: got %v", files, got)
		}
	}
}
