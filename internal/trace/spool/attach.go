package spool

import (
	"os"

	"github.com/gpumem/gpumem/internal/trace/event"
)

// An agent that has attached records for as long as this file is there, and its recorder lives.
const attachFile = "attach"

// Attach lets an agent in a running process record here.
func (s Spool) Attach() error { return os.WriteFile(s.path(attachFile), nil, 0o600) }

// Detach tells that agent to stop.
func (s Spool) Detach() error { return os.Remove(s.path(attachFile)) }

// Attached reports whether it has begun, and has listed what the process already had.
func (s Spool) Attached() bool { return s.says(event.StatusAttached) }

// Detached reports whether it has stopped.
func (s Spool) Detached() bool { return s.says(event.StatusDetached) }

func (s Spool) says(status event.Status) bool {
	flags, _ := os.ReadFile(s.path(statusFile)) // a spool that can't be read says nothing
	return int(status) < len(flags) && flags[status] != 0
}

// HasRecorder reports whether the gpumem that made the spool is known to be alive.
func (s Spool) HasRecorder() bool { return locked(s.path(recorderFile)) }
