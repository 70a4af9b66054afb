// Package runs predicts whether a recorded run would fit another card, or with other settings of PyTorch's allocator.
package runs

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/parallel"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/kernel"
)

// Prediction is the answer for a whole run. A nil figure is unknown.
type Prediction struct {
	Target    Target
	Verdict   kernel.Verdict
	Processes []*Process
	// NeedBytes is that of the processes that ran together on the fullest device, and LimitBytes what they have.
	NeedBytes, LimitBytes *int64
	AtLeast               bool
	// Shared is true if several processes ran together on a device.
	Shared bool
	// Cards and Profiles are the smallest that would do, if there is no target.
	Cards, Profiles []kernel.Target

	// groups are the processes that ran together on a device. One may be in several.
	groups [][]*Process
}

// Process is the answer for one process on one device.
type Process struct {
	replay.Demand
	// AtLeast is true if the run's end wasn't seen.
	AtLeast bool
	// Settings are best first, and Chosen is the one that was asked about, or else the recorded one.
	Settings []*Setting
	Chosen   *Setting
	// bounded is true if that is only because it is thinned, or a snapshot. It is then still known to fit in some amount.
	bounded bool
	// doubtBytes is how much more than the replay says it may need.
	doubtBytes int64
}

// Setting is the answer under one value of PYTORCH_CUDA_ALLOC_CONF.
type Setting struct {
	AllocConf string
	Recorded  bool
	// ReservedPeakBytes is with no limit. It is nil without PyTorch's tensors.
	ReservedPeakBytes *int64
	// NeedBytes is nil if the program's own memory fraction stops it.
	NeedBytes   *int64
	StrideBytes int64
	Verdict     kernel.Verdict

	// replayed says whether it got through, alone under the limit. peakBytes is all that it takes with none.
	replayed              bool
	peakBytes, stackBytes int64
}

// UnseenBytes is allowed for what a snapshot doesn't have: the context, kernels' code, and libraries' own buffers.
const UnseenBytes = 2 * size.GiB

// often lists the settings that people are most often told to try.
var often = []string{"max_split_size_mb:128", "roundup_power2_divisions:4"}

// Predict takes settings that are known to be valid, or nil for the recorded ones.
func Predict(run *replay.Run, demands []replay.Demand, target Target, allocConf *string) *Prediction {
	p := &Prediction{Target: target}
	var replays []func()
	for _, d := range demands {
		if !d.Account.HadContext && d.Tensors == 0 {
			continue
		}
		process := newProcess(d, allocConf)
		unseen := d.Account.Device.Unseen()
		unfinished := d.Died || run.Partial() || !d.Account.Known() && !unseen || process.FailedWith() != 0 || run.Import != nil && run.Import.Entries == 0
		process.AtLeast, process.bounded = unfinished || d.Thinned || unseen, !unfinished
		p.Processes, p.AtLeast = append(p.Processes, process), p.AtLeast || process.AtLeast
		for _, s := range process.Settings {
			replays = append(replays, func() { process.replay(s, target) })
		}
	}
	parallel.For(len(replays), func(i int) { replays[i]() })
	for _, process := range p.Processes {
		process.rank()
	}
	p.group()
	p.judge()
	if p.LimitBytes == nil && p.NeedBytes != nil {
		isGeForce := func(card kernel.Target) bool { return strings.HasPrefix(card.Name, "GeForce") }
		geForces := slices.DeleteFunc(kernel.GPUs(), func(card kernel.Target) bool { return !isGeForce(card) })
		p.Cards = append(p.smallest(geForces), p.smallest(slices.DeleteFunc(kernel.GPUs(), isGeForce))...)
		p.Profiles = p.smallest(Profiles())
	}
	return p
}

// FailedWith returns the process's exit status, or 0 if that isn't known.
func (p *Process) FailedWith() int { return *cmp.Or(p.Process.Status(), new(int)) }

// RecordedBytes is the most that it held in the run.
func (p *Process) RecordedBytes() int64 {
	return p.Process.PeakOf(p.Account).Total() + p.Account.Spill.PeakBytes
}

// UnbackedBytes is how far the replay of the recorded settings goes over the driver's own peak, as when a pool gives
// its pages back and keeps its tensors. Every figure is lowered by it.
func (p *Process) UnbackedBytes() int64 {
	excess := p.Check.PeakBytes - p.RecordedBytes()
	if p.Died || p.Thinned || !p.Account.Known() || excess < p.RecordedBytes()/50 {
		return 0
	}
	return excess
}

func newProcess(d replay.Demand, allocConf *string) *Process {
	p := &Process{Demand: d}
	add := func(text string) *Setting {
		text = strings.Join(strings.Fields(text), "")
		at := slices.IndexFunc(p.Settings, func(s *Setting) bool { return s.AllocConf == text })
		if at < 0 {
			at, p.Settings = len(p.Settings), append(p.Settings, &Setting{AllocConf: text})
		}
		return p.Settings[at]
	}
	add("")
	if d.Tensors == 0 {
		p.Chosen = p.Settings[0]
		return p
	}
	add(allocator.Expandable)
	p.Chosen = add(p.recordedConf())
	p.Chosen.Recorded = d.Settings != nil
	if allocConf != nil {
		p.Chosen = add(*allocConf)
		return p
	}
	for _, text := range often {
		add(text)
	}
	return p
}

// recordedConf is the default where the settings weren't recorded.
func (p *Process) recordedConf() string {
	return strings.Join(strings.Fields(*cmp.Or(p.Requests.Settings, new(""))), "")
}

// threadsOn returns how many a card holds for each that the recorded one did, or 0 if that isn't known.
func (p *Process) threadsOn(card *kernel.Target) float64 {
	if card == nil || p.Account.Device.Threads == 0 {
		return 0
	}
	return float64(card.Threads()) / float64(p.Account.Device.Threads)
}

func (p *Process) replay(s *Setting, target Target) {
	scenario := allocator.Scenario{Threads: p.threadsOn(target.Card), TotalBytes: *cmp.Or(target.limit(1), new(p.TotalBytes()))}
	scenario.Settings, _ = allocator.Settings{}.Apply(s.AllocConf) // PyTorch took a recorded one, so it is only newer
	need := p.Need(scenario, allocator.Thorough)
	s.peakBytes, s.stackBytes, s.StrideBytes = need.Unlimited.PeakBytes, need.Unlimited.StackBytes, need.StrideBytes
	if !need.Unlimited.Fits {
		return
	}
	if p.Tensors > 0 {
		s.ReservedPeakBytes = &need.Unlimited.ReservedPeakBytes
	}
	need.Bytes, s.peakBytes, s.NeedBytes = need.Bytes-p.UnbackedBytes(), s.peakBytes-p.UnbackedBytes(), &need.Bytes
	if p.Thinned { // the peak may have been in what was dropped
		peak := p.Process.TensorPeakOf(p.Account)
		need.Bytes = max(need.Bytes, max(peak.Total()-peak.TensorReservedBytes, 0)+peak.TensorBytes)
	}
	if limit := target.limit(1); limit != nil {
		scenario.LimitBytes = *limit + p.UnbackedBytes()
		s.replayed = (*limit >= need.Bytes || !p.Thinned) && (*limit >= s.peakBytes || p.Replay(scenario).Fits)
	}
}

func (p *Process) rank() {
	most := new(int64(math.MaxInt64))
	slices.SortStableFunc(p.Settings, func(a, b *Setting) int {
		return cmp.Or(cmp.Compare(*cmp.Or(a.NeedBytes, most), *cmp.Or(b.NeedBytes, most)), cmp.Compare(a.peakBytes, b.peakBytes))
	})
	need := *cmp.Or(p.Chosen.NeedBytes, new(int64))
	switch {
	case p.Thinned:
		p.doubtBytes = max(p.RecordedBytes()-need, 0)
	case p.Check.Differences > 0 || p.UnbackedBytes() > 0:
		p.doubtBytes = max(p.ReservedPeakBytes-p.Check.ReservedPeakBytes, need/20)
	case 2*p.Unsized > p.Tensors:
		p.doubtBytes = need / 40
	}
	if p.Account.Device.Unseen() {
		p.doubtBytes += UnseenBytes
	}
}

// group finds, as each process starts, those that are running on its device.
func (p *Prediction) group() {
	for _, starting := range p.Processes {
		group := slices.DeleteFunc(slices.Clone(p.Processes), func(other *Process) bool {
			return !other.RunningAtStartOf(starting.Demand)
		})
		p.groups, p.Shared = append(p.groups, group), p.Shared || len(group) > 1
	}
}

// severity orders verdicts from the best.
var severity = []kernel.Verdict{"", kernel.Fits, kernel.Marginal, kernel.Unknown, kernel.No}

func worse(a, b kernel.Verdict) kernel.Verdict {
	return severity[max(slices.Index(severity, a), slices.Index(severity, b))]
}

func (p *Prediction) judge() {
	p.LimitBytes, p.NeedBytes = p.Target.limit(1), new(int64)
	for _, group := range p.groups {
		for _, process := range group {
			for _, s := range process.Settings {
				s.Verdict = worse(s.Verdict, p.judgeGroup(group, process, s))
			}
			p.Verdict = worse(p.Verdict, process.Chosen.Verdict)
		}
		var need int64
		for _, process := range group {
			if process.Chosen.NeedBytes == nil {
				p.NeedBytes = nil
			}
			need += *cmp.Or(process.Chosen.NeedBytes, new(int64))
		}
		if p.NeedBytes != nil && need > *p.NeedBytes {
			p.NeedBytes, p.LimitBytes = &need, p.Target.limit(len(group))
		}
	}
}

// judgeGroup gives one process's setting to the others too. No process gives its cache back for another, so they
// are sure to fit only if all that they would take does.
func (p *Prediction) judgeGroup(group []*Process, of *Process, s *Setting) kernel.Verdict {
	var need, peak, doubt int64
	atLeast, squeezed := false, false
	for _, process := range group {
		own := process.Chosen
		if at := slices.IndexFunc(process.Settings, func(other *Setting) bool { return other.AllocConf == s.AllocConf }); at >= 0 && s != of.Chosen {
			own = process.Settings[at]
		}
		if own.NeedBytes == nil {
			return kernel.No
		}
		need, peak, doubt, atLeast = need+*own.NeedBytes, peak+own.peakBytes, doubt+process.doubtBytes, atLeast || process.AtLeast
		squeezed = squeezed || process.Squeezed(p.Target)
	}
	if p.Target.Card != nil {
		doubt += cardDoubtBytes
	}
	switch limit := p.Target.limit(len(group)); {
	case limit == nil:
		return kernel.Unknown
	case len(group) == 1 && !s.replayed || len(group) > 1 && need > *limit:
		return kernel.No
	case atLeast && (len(group) > 1 || !of.bounded || of.Thinned && s.AllocConf != of.recordedConf() || need+doubt > *limit):
		return kernel.Unknown
	case squeezed || need+doubt > *limit || len(group) > 1 && peak+doubt > *limit:
		return kernel.Marginal
	}
	return kernel.Fits
}

// Squeezed reports whether the program's own memory fraction, if it were of the target, would allow less than it reserves.
func (p *Process) Squeezed(target Target) bool {
	limit, reserved := target.limit(1), p.Chosen.ReservedPeakBytes
	return p.FractionBytes > 0 && limit != nil && reserved != nil && p.Account.Fraction*float64(*limit) < float64(*reserved)
}

// Fits is nil if it isn't known.
func (s *Setting) Fits() *bool {
	if s.Verdict == kernel.Unknown {
		return nil
	}
	return new(s.Verdict != kernel.No)
}
