package cases_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/perfetto"
	"github.com/gpumem/gpumem/internal/view/pprof"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/test/cases"
)

func TestEveryViewHasTheSameRoles(t *testing.T) {
	for _, name := range []string{"gpt2", "full_cache", "large_batch"} {
		run, r, processes := replaytest.Replay(t, "testdata/captures/"+name+".capture", replay.AtTensors, perfetto.Limits)
		want, line := r.Entries[0].Tensors.Roles.Bytes, processes[0].Timelines[0]
		var charted, profiled [roles.Count]int64
		lives, _ := line.Lives()
		sums := make([]int64, len(line.Samples))
		p, err := profile.ParseData(pprof.Write(r, report.Profiles(run, replay.AtTensors)))
		testrig.Must(t, err)
		for role := range roles.Count {
			for _, s := range p.Sample {
				if s.HasLabel("role", role.Key()) {
					profiled[role] += s.Value[len(s.Value)-1]
				}
			}
			for _, series := range line.Roles(lives) {
				if series.Name != role.String() {
					continue
				}
				charted[role] = series.Bytes[line.After(r.Entries[0].Moment.Seq-1)]
				for i, bytes := range series.Bytes {
					sums[i] += bytes
				}
			}
		}
		if diff := cmp.Diff(want, charted) + cmp.Diff(want, profiled); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		for i, s := range line.Samples {
			if s.Listed && sums[i] != s.TensorBytes {
				t.Fatalf("%s: at sample %d the roles come to %d of %d", name, i, sums[i], s.TensorBytes)
			}
		}
		style := render.Style{Width: 80}
		for view, text := range map[string][]byte{
			"GPU 0 tensors: weights": perfetto.Write(r, processes), "tensors, by role\n": render.Summary(style, r, ""), "weights  ": render.Buffers(style, r),
			`"role": "activations"`: render.BuffersJSON(r), "ROLE\n": render.Diff(style, report.Compare(reportAt(t, "hooked", replay.AtTensors).Report, r.Report), false),
		} {
			if !strings.Contains(string(text), view) {
				t.Errorf("%s: no view has %q", name, view)
			}
		}
	}
}

func TestOneLineThatHoldsMostIsFollowedIntoTheLibrary(t *testing.T) {
	tensors := reportAt(t, "large_batch", replay.AtOOM).Entries[0].Tensors
	var sum int64
	for _, branch := range tensors.Within {
		sum += branch.Bytes
	}
	if site := tensors.Sites[0]; sum != site.Bytes || 2*tensors.Within[0].Bytes > sum || !strings.HasSuffix(tensors.Within[0].Frame.File, "modeling_llama.py") {
		t.Errorf("%d of %d bytes are in %+v", sum, site.Bytes, tensors.Within[0].Frame)
	}
}

// Only a pool with an allocator of its own, which gives its pages back unseen, is beyond the model.
func TestReplaysGiveWhatWasReserved(t *testing.T) {
	for _, c := range cases.All {
		_, demands, err := replay.Demands(replay.File("testdata/captures/"+c.Name+".capture"), false)
		testrig.Must(t, err)
		if d := demands[0]; d.Tensors == 0 || (d.Check.Differences == 0) == (c.Name == "unmapped_pool") {
			t.Errorf("%s: %d differences in %d requests", c.Name, d.Check.Differences, d.Tensors)
		}
	}
}

func TestSettingsAreAdvisedFromAReplay(t *testing.T) {
	for _, name := range []string{"longer_batches", "concatenated"} {
		document, _ := json.Marshal(decoded(t, name, replay.AtPeak).Findings)
		if !strings.Contains(string(document), `expandable_segments:True","Basis":"replayed"`) {
			t.Errorf("%s: %s", name, document)
		}
	}
	// Its cache is in pieces too, but expandable segments would save it nothing.
	remedies := reportAt(t, "large_embedding", replay.AtPeak).Findings[0].Advice
	if slices.ContainsFunc(remedies, func(advice string) bool { return strings.Contains(advice, "ALLOC_CONF") }) {
		t.Errorf("%q", remedies)
	}
}
