package allocator

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/testrig"
)

func TestWrongSettingsAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"expandable_segment:True":              `"expandable_segment"; the nearest is expandable_segments`,
		"MAX_SPLIT_SIZE:64":                    "the nearest is max_split_size_mb",
		"expandable_segments:true":             "only True or False",
		"expandable_segments=True":             "name:value",
		"max_split_size_mb:19":                 "from 20",
		"max_split_size_mb:":                   "max_split_size_mb can't be",
		"garbage_collection_threshold:NaN":     "between 0 and 1",
		"garbage_collection_threshold:1":       "between 0 and 1",
		"roundup_power2_divisions:3":           "power of two",
		"roundup_power2_divisions:[3:2]":       "power of two",
		"roundup_power2_divisions:[4:2":        "name:value",
		"backend:cudaMallocAsync":              "only the native",
		"max_split_size_mb:64,garbage:0.5,x:1": `"x"`,
	} {
		if _, err := (Settings{}).Apply(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLaterSettingsKeepOnlyWhatPyTorchKeeps(t *testing.T) {
	first, err := Settings{}.Apply(" expandable_segments : True ,\tmax_split_size_mb:64,pinned_num_register_threads:8,\r\n")
	testrig.Must(t, err)
	second, err := first.Apply("")
	if err != nil || first != (Settings{Expandable: true, MaxSplitBytes: 64 * size.MiB}) || second != (Settings{Expandable: true}) {
		t.Errorf("%+v, then %+v, %v", first, second, err)
	}
}

func TestAnySettingsRoundARequestUpByLessThanItself(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"roundup_power2_divisions:", "roundup_power2_divisions:[", "1", "2", "4:", "65536:", "2147483648", ">:", "0", "]", ",", ":", " ", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		settings, _ := Settings{}.Apply(strings.Join(rapid.SliceOfN(pieces, 0, 9).Draw(t, "pieces"), ""))
		bytes := rapid.Int64Range(1, 1<<46).Draw(t, "bytes")
		if got := settings.round(bytes); got < bytes || got%leastBlock != 0 || got > 2*bytes+leastBlock {
			t.Fatalf("%+v gives %d", settings, got)
		}
	})
}

func TestPyTorch214sSettingsAreKnown(t *testing.T) {
	s, err := Settings{}.Apply("pinned_max_round_threshold_mb:64,pinned_max_cached_size_mb:512,pinned_free_catch_all:True,throw_on_cudamalloc_oom:False")
	if err != nil || s != (Settings{}) {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := s.Apply("throw_on_cudamalloc_oom:True"); err == nil || !strings.Contains(err.Error(), "only False can be replayed") {
		t.Error(err)
	}
}
