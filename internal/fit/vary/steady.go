package vary

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// steadiness watches a trial's processes, by their streams' names.
type steadiness map[string]*rise

// rise is where a process was when its memory last reached a new high.
type rise struct {
	bytes, passes, launches int64
	// busy is how long it has since spent launching kernels. It was last seen at seenAt, with seenLaunches.
	busy         time.Duration
	seenAt       time.Time
	seenLaunches int64
	// activeAt is when it last rose or launched.
	activeAt time.Time
	// retries counts the times that the allocator has given back its cache, the last of them at retryPasses.
	retries, retryPasses int64
}

// steady reports whether every process that is working on a GPU has shown all that it needs, and there is one.
func (s steadiness) steady(run *replay.Run, now time.Time) bool {
	const idle = 5 * time.Second
	all, some := true, false
	for _, p := range run.Processes {
		if !p.UsedGPU() || p.Stream.Ended {
			continue
		}
		var bytes int64
		for _, a := range p.Devices() {
			// Under a limit the cache comes and goes, so tensors are the better sign.
			bytes += cmp.Or(p.TensorPeakOf(a).TensorBytes, p.PeakOf(a).Total())
		}
		// A few metrics a step are no rise.
		if last := s[p.Stream.Name]; last == nil || bytes > last.bytes+last.bytes/1000 || p.Flow.Passes == 0 && isGrowing(p) {
			s[p.Stream.Name] = &rise{bytes: bytes, passes: p.Flow.Passes, launches: p.Launches(), seenAt: now, seenLaunches: p.Launches(), activeAt: now}
		}
		r := s[p.Stream.Name]
		over := r.isOver(p, now)
		all, some = all && (over || p.Flow.Passes == 0 && now.Sub(r.activeAt) > idle), some || over
	}
	return all && some
}

func (r *rise) isOver(p *replay.Process, now time.Time) bool {
	const (
		quiet, fewLaunches = 3 * time.Second, 100
		// Passes with no update may be accumulating gradients, or the optimizer may keep no state.
		mostAccumulation = 256
		// A cache that is remade in each step fragments differently each time, and may run out some steps later.
		stepsWithRetries = 8
	)
	if p.Launches() > r.seenLaunches {
		r.busy += min(now.Sub(r.seenAt), 2*interval)
		r.activeAt = now
	}
	r.seenAt, r.seenLaunches = now, p.Launches()
	if p.Torch.Retries != r.retries {
		r.retries, r.retryPasses = p.Torch.Retries, p.Flow.Passes
	}
	switch flow := &p.Flow; {
	case flow.Passes == 0:
		return r.busy >= quiet && p.Launches() >= max(2*r.launches, fewLaunches) && !buildsGraph(p) && !isAboutToTrain(p)
	case flow.Updates == 0:
		return flow.Passes > mostAccumulation && flow.Passes > r.passes+1
	default:
		// The second update has ended once a pass of the third step has begun.
		settled := flow.Passes > r.retryPasses+flow.PassesPerStep || flow.Passes > r.passes+stepsWithRetries*flow.PassesPerStep
		return settled && flow.Passes > 2*flow.PassesPerStep && flow.Passes > r.passes+flow.PassesPerStep
	}
}

// buildsGraph reports whether a backward pass may be yet to come, as after a slow compilation.
func buildsGraph(p *replay.Process) bool {
	return slices.ContainsFunc(p.Flow.Statements, func(s *iterations.Statement) bool { return s.Graph && s.Visits < 3 })
}

// isAboutToTrain reports whether the process is within a function that trains, as Trainer and Lightning are when they evaluate first.
func isAboutToTrain(p *replay.Process) bool {
	if s := p.Flow.Statement(p.Flow.Current); s != nil {
		for id := range p.StackOf(s.Stack).Python() {
			if name := p.PythonFrames[id].Function; name == "train" || name == "fit" {
				return true
			}
		}
	}
	return false
}

// isGrowing looks for what may yet pass an early peak, as a KV cache passes the prompt's.
func isGrowing(p *replay.Process) bool {
	for _, a := range p.Devices() {
		for _, site := range a.Sites {
			if s := site.Survival; s != nil && s.Now.Rising() && s.Now.Last.Bytes >= size.MiB {
				return true
			}
		}
	}
	return false
}
