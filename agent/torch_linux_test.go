package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// torchLog has a line for each event of the allocator's.
type torchLog []string

func (l *torchLog) Freed(*ledger.Process, *ledger.Buffer) {}

func (l *torchLog) Applied(_ *ledger.Process, e event.Event) {
	add := func(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }
	switch t := e.Tensor(); {
	case e.Type == event.Settings:
		add("settings %s", e.Text)
	case e.Type == event.Note:
		add("note")
	case e.Type == event.Fraction:
		add("fraction %d", e.Fraction().Billionths())
	case e.Type == event.Segment:
		add("segment in pool %d", e.Segment().Pool())
	case e.Type == event.EmptyCache:
		add("empty pool %d", e.EmptyCache().Pool())
	case e.Type == event.Release:
		add("%s", map[event.ReleaseType]string{event.ReleaseCollected: "collected", event.ReleaseDeferred: "deferred", event.ReleaseCompleted: "completed"}[e.Release().Type()])
	case e.Type == event.Tensor && t.RequestedBytes() != nil:
		add("%d for %d, stream %x, pool %d", t.Change(), *t.RequestedBytes(), max(int64(t.Stream()), 0), t.Pool())
	case e.Type == event.Tensor:
		add("%d", t.Change())
	}
}

func torchLogOf(t *testing.T, m testrig.Machine) (log torchLog) {
	_, err := replay.Open(capturePath(m), ledger.Watch{Observer: &log})
	testrig.Must(t, err)
	return log
}

func TestTheAllocatorIsKnownAsFarAsItsVersionAllows(t *testing.T) {
	start := torchLog{"settings max_split_size_mb:64", "fraction 250000000", "1024 for 1000, stream 0, pool 0", "2048 for 2000, stream 7700, pool 0"}
	for flag, want := range map[string]torchLog{
		"-DNEW": append(start[:4:4], "deferred", "-2048", "completed", "segment in pool 5", "3072 for 3000, stream 7700, pool 5", "-3072", "empty pool 0"),
		"-DOLD": append(start[:4:4], "note", "-2048", "3072 for 3000, stream 7700, pool 0", "-3072", "empty pool 0"),
		"-s":    {"1024", "2048", "-2048", "3072", "-3072"},
	} {
		t.Run(flag, func(t *testing.T) {
			m := newMachine(t, "gpu\n")
			cmd := script(t, m, pythons()[0], "allocator.py")
			m.File("libc10_cuda.so", string(testrig.Read(t, testrig.Compile(t, "agent/testdata/allocator.cc", flag, "-shared", "-fPIC", "-lstdc++"))))
			cmd.Env = append(cmd.Environ(), "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:64")
			if _, output := record(t, m, strictAgent(t, "cc"), cmd); output != "6144\n" {
				t.Errorf("the program got %q", output)
			}
			if diff := cmp.Diff(want, torchLogOf(t, m)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyTheCollectorsFreesAreMarked(t *testing.T) {
	for _, python := range pythons() {
		t.Run(strings.ReplaceAll(python, "/", "-"), func(t *testing.T) {
			m := newMachine(t, "gpu\n")
			record(t, m, strictAgent(t, "cc"), script(t, m, python, "cycles.py"))
			if diff := cmp.Diff(torchLog{"1", "-1", "2", "collected", "-2", "3", "-3"}, torchLogOf(t, m)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHoldersAreNamedAndNothingIsDisturbed(t *testing.T) {
	want := []string{
		"Meter.shelf uint8[1008]", "Sample.features, in a reference cycle uint8[1003]", "batch in fail(), in the traceback of errors in train() uint8[1004]",
		"brief in train() uint8[1]", "json.decoder.kept uint8[1007]", "meter.history['logits'] in train() uint8[1001]",
		"outputs, in a hook's closure at layer._forward_hooks in train() uint8[1002]", "replay_buffers['seen'] in train() uint8[1009]", "recent in train() uint8[1006]", "total in train() uint8[1005] and 2 nodes",
	}
	for _, python := range pythons() {
		t.Run(strings.ReplaceAll(python, "/", "-"), func(t *testing.T) {
			m := newMachine(t, "gpu\n")
			cmd := script(t, m, python, "holding.py")
			cmd.Env = append(cmd.Environ(), "GPUMEM_HOLDERS=1")
			run, output := record(t, m, strictAgent(t, "cc"), cmd)
			if output != "True True [] True\n" {
				t.Errorf("the program printed %q", output)
			}
			var got []string
			for _, h := range run.Processes[0].Holders.Holdings {
				got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s and %d nodes", h.Path, h.Shape, h.GraphNodes), " and 0 nodes"))
			}
			for _, holder := range want {
				if !slices.Contains(got, holder) {
					t.Errorf("%q isn't among %q; notes: %q", holder, got, run.Processes[0].Notes)
				}
			}
		})
	}
}
