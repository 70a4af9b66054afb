package agent_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// layers ranks the folders of src. A file may use its own folder's symbols, and those of a lower rank.
var layers = map[string]int{"core": 0, "stack": 1, "device": 2, "guard": 3, "limit": 3, "cuda": 4, "opencl": 4, "frameworks": 4, "src": 5}

func TestNoFolderCallsUpwards(t *testing.T) {
	t.Parallel()
	sources, _ := filepath.Glob("src/*/*.c")
	object, folderOf, uses := filepath.Join(t.TempDir(), "file.o"), map[string]string{}, map[string][]string{}
	for _, source := range append(sources, "src/agent.c", "src/attach.c") {
		run(t, "cc", "-std=gnu11", "-O0", "-fPIC", "-fvisibility=hidden", "-c", source, "-o", object)
		listing, err := exec.Command("nm", "--extern-only", "--portability", object).Output()
		testrig.Must(t, err)
		for line := range strings.Lines(string(listing)) {
			fields := strings.Fields(line)
			if fields[1] == "U" {
				uses[source] = append(uses[source], fields[0])
			} else {
				folderOf[fields[0]] = filepath.Base(filepath.Dir(source))
			}
		}
	}
	crossings := 0
	for source, symbols := range uses {
		folder := filepath.Base(filepath.Dir(source))
		for _, symbol := range symbols {
			other, ours := folderOf[symbol]
			if !ours || other == folder || symbol == "agent" { // the table by which the core calls the rest
				continue
			}
			crossings++
			if layers[other] >= layers[folder] {
				t.Errorf("%s uses %s, which is in %s", source, symbol, other)
			}
		}
	}
	if crossings == 0 {
		t.Error("no use of another folder was seen")
	}
}
