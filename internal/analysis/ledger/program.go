package ledger

import (
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/secret"
)

// Program is what a process is, apart from its memory.
type Program struct {
	PID, Parent int
	Command     string
	Placement   Placement
	// Exit is nil unless the process was seen to call exit.
	Exit     *int
	Counters Counters
	// Notes are the agent's own remarks.
	Notes []string
}

// Placement is where a process ran. Host is empty if it isn't known, and Rank nil unless a launcher gave it one.
type Placement struct {
	Host string
	Rank *int64
	// Ranks counts the job's, and LocalRanks those on this host, if that is known.
	Ranks, LocalRanks int64
}

// Counters are kept by the agent beside its events.
type Counters struct {
	Launches, ToDeviceBytes, ToHostBytes, OtherCopyBytes int64
}

func (p *Program) begin(e *event.Event) {
	p.PID, p.Parent = int(e.Process().PID()), int(e.Process().Parent())
	p.Command = strings.TrimSpace(strings.Join(secret.Mask(strings.Split(string(e.Text), "\x00")), " "))
}

func (p *Program) place(e *event.Event) {
	const mostRanks = 1 << 20
	p.Placement = Placement{Host: strings.ToValidUTF8(string(e.Text), "\ufffd")}
	if rank, ranks := e.Rank().Rank(), e.Rank().Ranks(); rank != nil && ranks != nil && *rank < *ranks && *ranks <= mostRanks {
		p.Placement.Rank, p.Placement.Ranks, p.Placement.LocalRanks = rank, *ranks, min(e.Rank().LocalRanks(), *ranks)
	}
}

func (p *Program) note(text string) {
	const maxNotes = 16
	if len(p.Notes) < maxNotes && !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}
