package webpage

import (
	"cmp"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
)

type frame struct {
	Text, Path string
	Library    bool
}

// frames numbers the frames that all tracks share.
type frames struct {
	all       []frame
	numbers   map[frame]int
	described map[callsite.Frame]frame
	// listed counts the frames in all origins' stacks.
	listed int
}

func newFrames() *frames {
	return &frames{numbers: map[frame]int{}, described: map[callsite.Frame]frame{}}
}

func (f *frames) describe(of callsite.Frame) frame {
	described, known := f.described[of]
	if !known {
		described = frame{of.String(), cmp.Or(of.File, of.Module), of.Library}
		f.described[of] = described
	}
	return described
}

func (f *frames) number(of frame) int {
	number, known := f.numbers[of]
	if !known {
		number, f.all = len(f.all), append(f.all, of)
		f.numbers[of] = number
	}
	return number
}
