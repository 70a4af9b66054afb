package replay

import (
	"io"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/snapshot"
)

// Import replays one of PyTorch's snapshots.
func Import(in io.Reader, name string, watch ledger.Watch) (*Run, error) {
	s, err := snapshot.Read(in, name, func(text string) snapshot.BlockBytes {
		settings, _ := allocator.Settings{}.Apply(text) // PyTorch took it, so what isn't known here is newer
		return settings.BlockBytes
	})
	if err != nil {
		return nil, err
	}
	reopen := func(watch ledger.Watch) (*Run, error) { return Finish(s.Replay(Model(watch))), nil }
	run := Finish(s.Replay(Model(watch)))
	run.Reopen = reopen
	return run, nil
}
