package replay

import (
	"errors"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// Follower replays a running program's capture again and again, and reads only what is new.
type Follower struct {
	capture.Follower
	symbols symbols.Table
	// stacks is how many there were when the symbols were read.
	stacks int
}

// Follow starts to follow a capture. If its recorder takes no events for as long as patience, the spool is read too.
func Follow(path string, patience time.Duration) *Follower {
	return &Follower{Follower: capture.Follower{Path: path, Model: Model(ledger.Watch{}), Patience: patience}}
}

// Next returns the run as far as it has been recorded. It is valid until the next call, and its ranges may still be open.
func (f *Follower) Next() (*Run, error) {
	c, err := f.Follower.Next()
	if errors.Is(err, capture.ErrStalled) {
		return Open(f.Path, ledger.Watch{})
	}
	if err != nil {
		return nil, err
	}
	if c.Live {
		stacks := 0
		for _, s := range c.Streams {
			stacks += len(s.Process.(*state).Stacks)
		}
		if stacks != f.stacks {
			f.symbols, f.stacks = c.ReadSymbols(""), stacks
		}
		c.Symbols = f.symbols
	}
	return runOf(c), nil
}
