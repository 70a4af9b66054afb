package replay

import (
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Process is one stream's ledger, with the names of its stacks and what is known of its end.
type Process struct {
	*ledger.Process
	*callsite.Resolver
	Stream *capture.Stream
	end    *capture.End
	roles  map[int]*roles.Classifier
}

// Roles returns the classifier of an account's tensors.
func (p *Process) Roles(a *ledger.Account) *roles.Classifier {
	if p.roles[a.Ordinal] == nil {
		p.roles[a.Ordinal] = roles.NewClassifier(p.Process, a, p.Resolver)
	}
	return p.roles[a.Ordinal]
}

// Elapsed returns how far into the process's run a time was.
func (p *Process) Elapsed(nanos int64) time.Duration {
	return time.Duration(max(nanos-p.Start, 0)).Round(time.Millisecond)
}

// UsedGPU reports whether the process made a context.
func (p *Process) UsedGPU() bool {
	return slices.ContainsFunc(p.Devices(), func(a *ledger.Account) bool { return a.HadContext })
}

// Status returns how a process ended, or nil if that isn't known.
func (p *Process) Status() *int {
	if p.end != nil && p.end.PID == p.PID && p.end.Status != nil {
		return p.end.Status
	}
	return p.Exit
}

// failed reports whether a process ended badly. One that didn't call exit, as after abort, is judged by the command's status.
func (p *Process) failed() bool {
	status := p.Status()
	if status == nil && p.Stream.Ended && p.end != nil {
		status = p.end.Status
	}
	// A snapshot has no status, and is often written by a handler.
	return status != nil && *status != 0 || slices.ContainsFunc(p.Devices(), func(a *ledger.Account) bool { return a.Device.Unseen() })
}

// GotPast reports whether a process got over a failure. One that then failed may only have been cleaning up,
// unless it got what it had asked for, or did more work than a handler would.
func (p *Process) GotPast(f *ledger.Failure) bool {
	const fewLaunches, manyLaunches = 100, 1000
	if !p.failed() {
		return p.WentOn(f)
	}
	return f.Retried || p.LaunchesSince(f) >= max(min(f.Launches, manyLaunches), fewLaunches)
}

// ForConvolutionPlan reports whether a failure was for a workspace of cuDNN's. PyTorch then tries a plan that needs less.
func (p *Process) ForConvolutionPlan(f *ledger.Failure) bool {
	return f.Cause == event.CauseTensor && slices.ContainsFunc(p.Place(f.Stack).Frames(), func(frame callsite.Frame) bool {
		return frame.Function == "at::native::run_conv_plan" || frame.Function == "at::native::generate_and_filter_plans"
	})
}

// Whole reports whether the process's events are all there, to its end.
func (p *Process) Whole() bool {
	return p.Stream.Ended && p.Stream.Head.Stopped == 0 && p.Stream.ReplayError == "" && p.Stream.Offset == p.Stream.Head.Committed
}
