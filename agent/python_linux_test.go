package agent_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/words"
)

// pythons lists the interpreters in $TEST_PYTHONS, or else python3.
func pythons() []string { return filepath.SplitList(cmp.Or(os.Getenv("TEST_PYTHONS"), "python3")) }

// script prepares one of the scripts, in a directory whose name isn't ASCII, with the fake PyTorch.
func script(t *testing.T, m testrig.Machine, python, name string) *exec.Cmd {
	m.InstallTorch()
	for _, file := range []string{"fake_torch.py", name} {
		m.File("übung 模型/"+file, string(testrig.Read(t, "testdata/"+file)))
	}
	return exec.Command(testrig.Tool(t, python), filepath.Join(m.Root, "übung 模型", name))
}

func TestStacksAreThoseThatPythonGives(t *testing.T) {
	if os.Getenv("CI") != "" && len(pythons()) < 3 {
		t.Error("TEST_PYTHONS must name at least three interpreters")
	}
	for _, python := range pythons() {
		t.Run(strings.ReplaceAll(python, "/", "-"), func(t *testing.T) {
			m := newMachine(t, "gpu\n")
			c, output := record(t, m, strictAgent(t, "cc"), script(t, m, python, "stacks.py"))
			var want map[int64][]callsite.PythonFrame
			testrig.Must(t, json.Unmarshal([]byte(output), &want))
			p, got := c.Processes[0].Process, map[int64][]callsite.PythonFrame{}
			for _, held := range []map[uint64]*ledger.Buffer{p.Buffers, p.Tensors} {
				for _, b := range held {
					for id := range p.StackOf(b.Stack).Python() {
						got[b.Bytes] = append(got[b.Bytes], p.PythonFrames[id])
					}
				}
			}
			// A stack with two numbers would be two sites, and could hide a leak or look like one.
			numbers := map[string]uint32{}
			for _, b := range p.Tensors {
				frames := fmt.Sprint(slices.Collect(p.StackOf(b.Stack).Python()))
				numbers[frames] = cmp.Or(numbers[frames], b.Stack)
				if numbers[frames] != b.Stack {
					t.Fatalf("stacks %d and %d are both %v…", numbers[frames], b.Stack, got[b.Bytes][0])
				}
			}
			delete(got, 16<<20) // the allocator's segment
			if diff := gocmp.Diff(want, got); diff != "" || len(want) < 300 {
				t.Errorf("of %d stacks:\n%.3000s", len(want), diff)
			}
		})
	}
}

func TestTensorsAndFragmentation(t *testing.T) {
	m := newMachine(t, "gpu total=0x68000000 reserved=0\n") // 122 MiB is left
	c, output := record(t, m, strictAgent(t, "cc"), script(t, m, pythons()[0], "fragment.py"))
	if output != "25\n" {
		t.Errorf("PyTorch's profiler heard of %q events", output)
	}
	r := report.Summary(c)
	tensors := r.Entries[0].Tensors
	if tensors == nil || tensors.PeakBytes != 1<<30 || tensors.LiveBytes != 512<<20 || tensors.CachedBytes != 512<<20 ||
		*tensors.LargestFreeBytes != 64<<20 || tensors.Sites[0].Label != "<module> (fragment.py:10)" {
		t.Errorf("got %+v", tensors)
	}
	if f := words.Describe(r).Findings[0]; !f.Fatal || !strings.Contains(f.Headline, "fragment.py:13") || !strings.Contains(f.Details[0], "The cause is fragmentation") {
		t.Errorf("got %+v", f)
	}
}

func TestTensorsCanBeLeftOut(t *testing.T) {
	m := newMachine(t, "gpu\n")
	cmd := script(t, m, pythons()[0], "fragment.py")
	cmd.Env = append(cmd.Environ(), "GPUMEM_TENSORS=0")
	c, output := record(t, m, strictAgent(t, "cc"), cmd)
	if e := report.Summary(c).Entries[0]; output != "25\n" || e.Tensors != nil || len(e.Sites) != 1 {
		t.Errorf("PyTorch's profiler heard of %q events, and the report has %+v", output, e)
	}
}

func TestAStrangeInterpreterGivesNativeStacks(t *testing.T) {
	m, impostor := newMachine(t, "gpu\n"), testrig.Compile(t, "agent/testdata/strange_python.c", "-shared", "-fPIC")
	for _, version := range []string{"3.8.0", "3.9.0", "3.11.0", "3.14.0", "3.14.0 free-threading build", "3.99.0"} {
		cmd := exec.Command(filepath.Join(m.Root, "drive"), "context", "scratch=2048", "launch")
		cmd.Env = append(cmd.Environ(), "LD_PRELOAD="+impostor, "STRANGE_VERSION="+version)
		c, _ := record(t, m, strictAgent(t, "cc"), cmd)
		r := report.Summary(c)
		if !slices.ContainsFunc(words.Describe(r).Warnings, func(w string) bool { return strings.Contains(w, "native only") }) || r.Entries[0].Sites[0].Lead.Function != "make_scratch" {
			t.Errorf("%s: warnings %q, and site %s", version, words.Describe(r).Warnings, r.Entries[0].Sites[0].Label)
		}
	}
}
