package spool

import (
	"fmt"
	"os"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// spillFile is where a job's agents count what they hold of the host's memory. Its first word is 0 until one has any.
const spillFile = "spill"

// AllowSpill returns the entry of a command's environment that lets it spill so much.
func (s Spool) AllowSpill(bytes int64) (string, error) {
	return fmt.Sprintf("GPUMEM_SPILL=%d:%s", bytes, s.path(spillFile)), os.WriteFile(s.path(spillFile), make([]byte, event.TallyBytes), 0o600)
}

// HasSpilled reports whether any process has.
func (s Spool) HasSpilled() bool {
	counts, _ := os.ReadFile(s.path(spillFile)) // one that is gone says no
	return len(counts) > 0 && counts[0] != 0
}
