package attach

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/recorder"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// Options describe a recording.
type Options struct {
	// Agent is the path of its library.
	Agent string
	// Create starts the capture.
	Create func() (*recorder.Recorder, error)
	// Load stands for Process.Inject, if the process will call the agent itself.
	Load func(ctx context.Context, agent, spool string) error
}

// Recording is one of a running process.
type Recording struct {
	*Process
	recorder *recorder.Recorder
	// place is nil if the process writes beside the capture.
	place *Place
}

// Begin returns once the agent is recording. After an error, there is no capture and the agent is idle.
func Begin(ctx context.Context, p *Process, o Options) (*Recording, error) {
	if err := p.checkIdle(o.Agent); err != nil {
		return nil, err
	}
	if o.Load == nil {
		if err := p.Check(); err != nil {
			return nil, err
		}
		o.Load = p.Inject
	}
	capture, err := o.Create()
	if err != nil {
		return nil, err
	}
	r := &Recording{Process: p, recorder: capture}
	if err := r.start(ctx, o); err != nil {
		r.recorder.Discard()
		r.removePlace()
		return nil, err
	}
	r.recorder.Started()
	return r, nil
}

func (p *Process) checkIdle(agent string) error {
	if live, _ := spool.Of(p.PID); live != "" && (spool.Spool(p.path("root")) + live).HasRecorder() {
		return fmt.Errorf(`it is already being recorded, so try "gpumem report %d"`, p.PID)
	}
	if loaded := p.Agent(); loaded != "" && loaded != filepath.Base(agent) {
		return errors.New("it has another version's agent loaded, so use that version of gpumem")
	}
	return nil
}

func (r *Recording) start(ctx context.Context, o Options) (err error) {
	const patience = 15 * time.Second
	agent, directory := o.Agent, string(r.recorder.Spool())
	if r.Shares(agent, directory) {
		err = r.recorder.Spool().Attach()
	} else {
		r.place, err = r.NewPlace(agent)
	}
	if err != nil {
		return err
	}
	if r.place != nil {
		agent, directory = r.place.OwnAgent, r.place.OwnSpool
		r.recorder.UseSpool(r.place.Spool, r.place.Root())
	}
	if err := o.Load(ctx, agent, directory); err != nil {
		return err
	}
	live := r.recorder.Spool()
	switch {
	case r.await(ctx, patience, func() bool { return live.Attached() || live.Detached() }) && live.Attached():
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !r.Alive():
		return ErrGone
	case live.Detached():
		return fmt.Errorf("it couldn't write to %s", directory)
	}
	return errors.New("the agent didn't begin. Something else may be recording the process")
}

func (r *Recording) await(ctx context.Context, patience time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline) && r.Alive(); time.Sleep(5 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// Follow takes in events until it is cancelled, or the process has ended or run another program.
func (r *Recording) Follow(ctx context.Context, interval time.Duration) {
	const ticksForMaps = 5
	ticks := time.Tick(interval)
	for n := 1; r.Alive() && (n%ticksForMaps != 0 || r.hasAgent()); n++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = r.recorder.Drain() // Finish drains again, and reports what still fails
		}
	}
}

func (r *Recording) hasAgent() bool { return r.Maps(filepath.Base(string(r.recorder.Spool()))) }

// Finish detaches, and completes the capture.
func (r *Recording) Finish() *capture.Capture {
	defer r.removePlace()
	if live := r.recorder.Spool(); live.Detach() == nil && r.hasAgent() {
		r.await(context.Background(), 5*time.Second, live.Detached) // one that is stopped detaches when it continues
	}
	return r.recorder.Finish(capture.End{PID: r.OwnPID})
}

func (r *Recording) removePlace() {
	if r.place != nil {
		r.place.Remove()
	}
}
