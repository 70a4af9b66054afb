package webpage

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

// settings is what "gpumem fit" says of a track. With no rows, the notes say why.
type settings struct {
	Rows  []setting
	Notes []string
}

// setting is the run under one value of PYTORCH_CUDA_ALLOC_CONF. A nil figure is unknown.
type setting struct {
	Name                     string
	Recorded                 bool
	NeedBytes, ReservedBytes *int64
}

// Replaying a track's requests can take seconds, so only a short run of a few tracks has it done.
const maxReplayedEvents, maxReplayedTracks = 250_000, 4

func addSettings(run *replay.Run, tracks []*track) {
	tracks = slices.DeleteFunc(slices.Clone(tracks), func(t *track) bool { return t.timeline.Tensors == nil || t.timeline.Account.HasArrays() })
	if run == nil {
		return
	}
	var events int64
	for _, p := range run.Processes {
		events += p.Seq
	}
	slices.SortStableFunc(tracks, func(a, b *track) int { return cmp.Compare(b.timeline.PeakBytes, a.timeline.PeakBytes) })
	for i, t := range tracks {
		t.Settings = &settings{Notes: []string{`This page doesn't replay them. "gpumem fit CAPTURE" says what the run needs under each setting.`}}
		if events > maxReplayedEvents || i >= maxReplayedTracks {
			continue
		}
		if d, found := t.timeline.Demand(run); found && d.Tensors > 0 {
			t.Settings = settingsOf(runs.Predict(run, []replay.Demand{d}, runs.Target{}, nil))
		}
	}
}

func settingsOf(p *runs.Prediction) *settings {
	process := p.Processes[0]
	out := &settings{Notes: words.RunNotes(process, p.Target)}
	for _, s := range process.Settings {
		row := setting{Name: cmp.Or(s.AllocConf, "the default"), Recorded: s.Recorded, ReservedBytes: s.ReservedPeakBytes}
		if s.NeedBytes != nil {
			row.NeedBytes = new(size.Ceil(*s.NeedBytes)) // people give it to "run --mem" as it is written
		}
		out.Rows = append(out.Rows, row)
	}
	return out
}
