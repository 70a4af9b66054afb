package snapshot_test

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/snapshot/snapshottest"
)

type dict = snapshottest.Dict

const mib = 1 << 20

func read(value any) (*replay.Run, error) {
	return replay.Import(bytes.NewReader(snapshottest.Pickle(value)), "a.pickle", ledger.Watch{})
}

func entry(action string, address, bytes int) dict {
	return dict{"action": action, "addr": address, "size": bytes}
}

// The second GPU gave back the middle of an expandable segment. The first has no history.
func TestEachGPUHasItsOwnAccount(t *testing.T) {
	segment := func(device, address int, blocks ...any) dict {
		return dict{"device": device, "address": address, "total_size": 20 * mib, "is_expandable": device, "blocks": blocks}
	}
	used, unused := dict{"size": 20 * mib, "requested_size": 19*mib + 1, "state": "active_allocated"}, dict{"size": 20 * mib, "state": "inactive"}
	run, err := read(dict{
		"segments": []any{segment(0, 100*mib, used), segment(1, 200*mib, unused), segment(1, 240*mib, unused)},
		"device_traces": []any{[]any{}, []any{
			entry("segment_map", 200*mib, 60*mib), entry("alloc", 200*mib, 59*mib+1), entry("free_requested", 200*mib, 59*mib+1),
			entry("free_completed", 200*mib, 59*mib+1), entry("segment_unmap", 220*mib, 20*mib),
		}},
	})
	testrig.Must(t, err)
	r, err := report.New(run, replay.AtExit)
	testrig.Must(t, err)
	first, second := r.Entries[0], r.Entries[1]
	if first.Tensors.LiveBytes != 20*mib || first.DriverBytes != nil || second.Tensors.CachedBytes != 40*mib || second.Tensors.PeakBytes != 59*mib+512 || r.Partial {
		t.Errorf("%+v\n%+v", first.Tensors, second.Tensors)
	}
}

func TestOtherPicklesAreRefused(t *testing.T) {
	for want, value := range map[string]any{
		"has no segments":       dict{"weights": []any{1}},
		"isn't from torch.cuda": []any{dict{}},
		`"total_size" is`:       []any{dict{"device": 0, "address": 0, "total_size": -1, "blocks": []any{}}},
		"more than 64 GPUs":     []any{dict{"device": 64, "address": 0, "total_size": 1, "blocks": []any{}}},
	} {
		if _, err := read(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHistoryThatMakesNoSenseStillGivesAReport(t *testing.T) {
	actions := []string{"alloc", "free_requested", "free_completed", "segment_alloc", "segment_free", "segment_map", "segment_unmap", "oom", "snapshot"}
	rapid.Check(t, func(t *rapid.T) {
		history := rapid.SliceOf(rapid.Custom(func(t *rapid.T) any {
			e := entry(rapid.SampledFrom(actions).Draw(t, "action"), rapid.IntRange(0, 6).Draw(t, "address")*mib, rapid.IntRange(0, 3*mib).Draw(t, "size"))
			e["device_free"] = 0
			return e
		})).Draw(t, "history")
		run, err := read(dict{"segments": []any{}, "device_traces": []any{history}})
		if err == nil {
			_, err = report.New(run, replay.AtPeak)
		}
		if err != nil || run.Streams[0].ReplayError != "" {
			t.Error(err, run)
		}
	})
}
