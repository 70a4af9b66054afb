package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
)

const leastStepBytes = 16 * size.MiB

// StackStep is a kernel with a large frame that first ran after the warm-up, and grew the stack pool.
type StackStep struct {
	ledger.Step
	Place *callsite.Place
	// Iteration is 0 unless the marks give it.
	Iteration int64
}

func stackSteps(p *replay.Process) (found []Finding) {
	for _, step := range p.Steps {
		iteration, marked := p.Marks.Iteration(step.Seq)
		if step.Asked || step.Bytes < leastStepBytes || marked && iteration < 2 || !marked && step.Repeats == 0 {
			continue
		}
		if !marked {
			iteration = 0
		}
		found = append(found, Finding{Place: p.Place(step.Stack), Bytes: &step.Bytes, Evidence: &StackStep{step, p.Place(step.Stack), iteration}})
	}
	return found
}

// BufferStep is memory that was taken at one point in a steady loop, and kept.
type BufferStep struct {
	Bytes int64
	Place *callsite.Place
	// Iteration is 0 unless the marks give it.
	Iteration int64
}

func bufferSteps(p *replay.Process) (found []Finding) {
	const maxPerDevice = 3
	end, launches := p.EndClock(), p.Launches()
	for _, a := range p.Devices() {
		limit := len(found) + maxPerDevice
		for _, key := range ownSites(p, a) {
			s := a.Sites[key]
			if statement := p.StatementOf(s); statement != nil && statement.Phase != iterations.Other {
				continue // a model, its gradients, its optimizer's state or a workspace
			}
			bytes := s.Rises[len(s.Rises)-1].Bytes
			iteration, marked := p.Marks.Iteration(s.FirstSeq)
			warmedUp := p.Progress.FirstLaunches > 0 && s.FirstClock > 3*p.Progress.WarmClock+leastIterations // a snapshot has no launches
			settled := marked && iteration > 2 || !marked && warmedUp
			kept := launches > 0 && (s.FreedAtLaunch == nil || *s.FreedAtLaunch >= launches)
			large := bytes >= max(leastStepBytes, p.PeakOf(a).Total()/20)
			brief := 20*(s.LastClock-s.FirstClock) <= end && 5*(end-s.LastClock) >= end
			if !settled || !kept || !large || !brief || len(found) == limit {
				continue
			}
			if !marked {
				iteration = 0
			}
			found = append(found, Finding{Place: p.Place(key.Stack()), Bytes: &bytes, Evidence: &BufferStep{bytes, p.Place(key.Stack()), iteration}})
		}
	}
	return found
}
