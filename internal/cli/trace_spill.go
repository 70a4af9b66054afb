package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/sys/host"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// spillFlag is a size, or a share of the memory that the host has available.
type spillFlag struct{ size.Amount }

func (s *spillFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(&s.Amount, "spill", "serve from host memory what the card refuses, up to this much, or this share of what the host has available")
	cmd.Flags().Lookup("spill").NoOptDefVal = "50%"
}

// bytes returns 0 without the flag.
func (s *spillFlag) bytes(root string) (int64, error) {
	if !s.Given() {
		return 0, nil
	}
	available := host.At(root).AvailableMemory()
	bytes, err := s.Of(available)
	switch {
	case err != nil:
		return 0, errors.New("what the host has available isn't known: give a size, as in --spill=16GiB")
	case bytes < size.MiB:
		return 0, errors.New("--spill must be at least 1MiB, with its unit")
	case available != nil && bytes > *available:
		// Pinned memory can't be swapped out, so the kernel would kill something.
		return 0, errors.New("--spill is more than the " + size.Format(*available) + " that the host has available")
	}
	return bytes, nil
}
