package allocator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/sys/size"
)

// Settings are those of PyTorch's allocator that move memory. The zero Settings are its defaults.
type Settings struct {
	Expandable bool
	// Each of these is 0 for its default.
	MaxSplitBytes, MaxRoundingBytes, LargeSegmentBytes int64
	GarbageThreshold, Fraction                         float64
	// Divisions round a request up, for each power of two from 1 MiB.
	Divisions [16]int64
}

// Expandable is the setting that most often helps.
const Expandable = "expandable_segments:True"

type setter func(s *Settings, value string) error

var setters = map[string]setter{
	"expandable_segments":          func(s *Settings, value string) error { return parseBool(&s.Expandable, value) },
	"max_split_size_mb":            func(s *Settings, value string) error { return parseMiB(&s.MaxSplitBytes, value, 20) },
	"max_non_split_rounding_mb":    func(s *Settings, value string) error { return parseMiB(&s.MaxRoundingBytes, value, 20) },
	"large_segment_size_mb":        func(s *Settings, value string) error { return parseMiB(&s.LargeSegmentBytes, value, 11) },
	"garbage_collection_threshold": func(s *Settings, value string) error { return parseShare(&s.GarbageThreshold, value, false) },
	"per_process_memory_fraction":  func(s *Settings, value string) error { return parseShare(&s.Fraction, value, true) },
	"roundup_power2_divisions":     (*Settings).parseDivisions,
	"backend":                      only("native", "the native backend"),
	"throw_on_cudamalloc_oom":      only("False", "False"),

	"release_lock_on_hipmalloc":         ignoreBool,
	"pinned_use_hip_host_register":      ignoreBool,
	"pinned_free_catch_all":             ignoreBool,
	"release_lock_on_cudamalloc":        ignoreBool,
	"pinned_use_cuda_host_register":     ignoreBool,
	"pinned_use_background_threads":     ignoreBool,
	"graph_capture_record_stream_reuse": ignoreBool,
	"pinned_num_register_threads":       ignoreCount,
	"pinned_reserve_segment_size_mb":    ignoreCount,
	"pinned_max_round_threshold_mb":     ignoreCount,
	"pinned_max_cached_size_mb":         ignoreCount,
}

var setting = regexp.MustCompile(`^([^:,]*):(\[[^\]]*\]|[^,\[]*)(,|$)`)

// Apply returns the settings after a text as in PYTORCH_CUDA_ALLOC_CONF. As in PyTorch, some go back to their
// defaults if it leaves them out. It takes every part that it can, and reports the rest.
func (s Settings) Apply(text string) (Settings, error) {
	s.MaxSplitBytes, s.GarbageThreshold, s.Divisions = 0, 0, [16]int64{}
	var errs []error
	for rest := strings.Join(strings.Fields(text), ""); rest != ""; {
		found := setting.FindStringSubmatch(rest)
		if found == nil {
			return s, fmt.Errorf("%q isn't written as name:value, as in %s", rest, Expandable)
		}
		name, value := found[1], found[2]
		rest = rest[len(found[0]):]
		set, known := setters[name]
		if !known {
			errs = append(errs, fmt.Errorf("there is no setting %q; the nearest is %s", name, nearest(name)))
		} else if err := set(&s, value); err != nil {
			errs = append(errs, fmt.Errorf("%s can't be %q: %w", name, value, err))
		}
	}
	return s, errors.Join(errs...)
}

// nearest returns the name that shares most pairs of letters with a wrong one.
func nearest(wrong string) string {
	shared := func(name string) (count int) {
		for i := range len(name) - 1 {
			if strings.Contains(strings.ToLower(wrong), name[i:i+2]) {
				count += 3
			}
		}
		return count - len(name)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(setters)), func(a, b string) int { return shared(a) - shared(b) })
}

func parseBool(to *bool, value string) error {
	if value != "True" && value != "False" {
		return errors.New("PyTorch takes only True or False")
	}
	*to = value == "True"
	return nil
}

func ignoreBool(_ *Settings, value string) error { return parseBool(new(bool), value) }

func ignoreCount(_ *Settings, value string) error { return parseMiB(new(int64), value, 0) }

func parseMiB(to *int64, value string, least uint64) error {
	n, err := strconv.ParseUint(value, 10, 32)
	if err != nil || n < least {
		return fmt.Errorf("it takes a whole number, from %d", least)
	}
	*to = int64(n) * size.MiB
	return nil
}

func parseShare(to *float64, value string, orAll bool) error {
	share, err := strconv.ParseFloat(value, 64)
	inRange := share > 0 && (share < 1 || share == 1 && orAll)
	if err != nil || !inRange {
		return errors.New("it takes a number between 0 and 1")
	}
	*to = share
	return nil
}

// only takes the one value that the model follows.
func only(modelled, described string) setter {
	return func(_ *Settings, value string) error {
		if value != modelled {
			return fmt.Errorf("only %s can be replayed", described)
		}
		return nil
	}
}

// parseDivisions takes one number, or a list such as [256:1,512:2,>:8], whose keys are sizes in MiB.
func (s *Settings) parseDivisions(value string) error {
	wrong := errors.New("it takes a power of two, or a list of them such as [256:1,512:2,>:8]")
	list, isList := strings.CutPrefix(value, "[")
	if !isList {
		list = "1:" + value + ",>:" + value
	}
	last := -1
	for item := range strings.SplitSeq(strings.TrimSuffix(list, "]"), ",") {
		key, text, _ := strings.Cut(item, ":")
		divisions, err := strconv.ParseUint(text, 10, 32)
		if err != nil || bits.OnesCount64(divisions) > 1 || divisions == 0 && !isList {
			return wrong
		}
		first, end := max(last, 0)+1, len(s.Divisions)
		if key != ">" {
			boundary, err := strconv.ParseUint(key, 10, 32)
			if err != nil || bits.OnesCount64(boundary) != 1 {
				return wrong
			}
			at := min(bits.Len64(boundary), len(s.Divisions)) - 1
			first, end = at, at+1
			if last < 0 { // the first holds for smaller sizes too
				first = 0
			}
			last = at
		}
		for i := first; i < end; i++ {
			s.Divisions[i] = int64(divisions)
		}
	}
	return nil
}

// round returns the size of the block that a request needs.
func (s *Settings) round(bytes int64) int64 {
	power := bits.Len64(uint64(bytes)) - 1
	if divisions := s.Divisions[min(max(power-20, 0), len(s.Divisions)-1)]; divisions > 1 && bytes > leastBlock*divisions {
		return roundUp(bytes, 1<<power/divisions)
	}
	return roundUp(max(bytes, 1), leastBlock)
}

// BlockBytes returns what a request is given from a free block of some size, or from an expandable segment if that is 0.
func (s *Settings) BlockBytes(requested, room int64) int64 {
	bytes := s.round(requested)
	if room <= bytes || s.splits(bytes, room-bytes, false) {
		return bytes
	}
	return room
}

// splits reports whether what a rounded request leaves of a block is worth keeping apart.
func (s *Settings) splits(bytes, rest int64, expandable bool) bool {
	return (bytes <= smallBytes || expandable) && rest >= leastBlock || bytes < s.maxSplit() && rest > smallBytes
}

func (s *Settings) maxSplit() int64 { return cmp.Or(s.MaxSplitBytes, math.MaxInt64) }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
