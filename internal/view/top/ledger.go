package top

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/trace/spool"
	"github.com/gpumem/gpumem/internal/view/words"
)

// Ledger is a traced process as it is now, or why that isn't known.
type Ledger struct {
	// Report has this process's entries, without their buffers, and its findings.
	Report *words.Report
	Path   string
	Err    error
}

// FollowLedger sends a process's ledger at each interval, until ctx ends. If it has none, it sends the reason once.
func FollowLedger(ctx context.Context, p *Process, interval time.Duration) <-chan Ledger {
	ledgers := make(chan Ledger, 1)
	if err := p.refusal(); err != nil {
		ledgers <- Ledger{Err: err}
	} else {
		go follow(ctx, p.PID, interval, ledgers)
	}
	return ledgers
}

func follow(ctx context.Context, pid int, interval time.Duration, ledgers chan<- Ledger) {
	path, err := captureOf(pid)
	if err != nil {
		ledgers <- Ledger{Err: err}
		return
	}
	follower := replay.Follow(path, 2*time.Second)
	defer func() { _ = follower.Close() }()
	for last := time.Duration(0); ; {
		start, ledger := time.Now(), Ledger{Path: path}
		ledger.Report, ledger.Err = reportOn(follower, pid)
		took := time.Since(start)
		select {
		case ledgers <- ledger:
		case <-ctx.Done():
			return
		}
		// Reading that is slow time after time is held to a tenth of the time.
		select {
		case <-time.After(max(interval-took, 9*min(took, last))):
			last = took
		case <-ctx.Done():
			return
		}
	}
}

func captureOf(pid int) (string, error) {
	live, err := spool.Of(pid)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", errors.New("it is another user's, and a running capture is private")
	case live == "":
		return "", fmt.Errorf(`it isn't being traced. Run "gpumem attach %d" to see what its memory is`, pid)
	}
	return live.Capture(), nil
}

func reportOn(follower *replay.Follower, pid int) (*words.Report, error) {
	run, err := follower.Next()
	if err != nil {
		return nil, err
	}
	r, err := report.New(run, replay.AtExit)
	if err != nil {
		return nil, err
	}
	r.KeepOnly(pid)
	for i := range r.Entries {
		r.Entries[i].Buffers = nil // the next replay changes them
	}
	return words.Describe(r), nil
}
