// Package job compares the ranks of one job. It keeps a few figures of each, so that captures can be read one at a time.
package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
)

// Job is a run of several ranks.
type Job struct {
	// Report has all the ranks' findings and peaks. The rest of it is one capture's: the first that failed, if any did.
	*report.Report
	// Ranks are in order. Size counts the job's own, which may be more.
	Ranks []*Rank
	Size  int64
	Hosts int
	// Missing have no recording, and Idle made no use of a GPU. MissingParts counts the captures that should be there too.
	Missing, Idle []int64
	MissingParts  int
	// Groups are of ranks that are alike, those that differ first.
	Groups []Group
	// Stages is more than 1 if the ranks do different work by design.
	Stages int
	GPUs   []GPU
	// Flawed is the first capture that isn't whole, or nil.
	Flawed *replay.Run
}

// Builder takes in a job's captures, from any goroutine. Its zero value is ready.
type Builder struct {
	lock  sync.Mutex
	ranks []*Rank
	uses  []use
	peaks []report.Peak
	found map[identity]*shared
	// parts is what each capture says of itself, by its number in the job.
	parts        map[int]Outcome
	size         int
	lead, flawed sample
}

// sample is the report that is best for some purpose, so far. The lowest order wins.
type sample struct {
	*report.Report
	order int
}

func (s *sample) offer(r *report.Report, order int) {
	if s.Report == nil || order < s.order {
		*s = sample{r, order}
	}
}

// Of is for a report that has all of a job. It returns nil unless that has several ranks.
func Of(r *report.Report) *Job {
	if r.Run == nil || len(r.Run.Ranks()) < 2 {
		return nil
	}
	var b Builder
	b.Add(0, r)
	return b.Job(r.Run.Missing)
}

// Add takes in the report of one capture, which the caller knows by a number.
func (b *Builder) Add(file int, r *report.Report) {
	ranks, uses := ranksOf(file, r)
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.found == nil {
		b.found, b.parts = map[identity]*shared{}, map[int]Outcome{}
	}
	b.ranks, b.uses, b.peaks = append(b.ranks, ranks...), append(b.uses, uses...), append(b.peaks, r.Peaks...)
	for _, f := range r.Findings {
		b.addFinding(file, r, f)
	}
	outcome := outcomeOfCapture(r.Run)
	if part := r.Info.Job; part != nil {
		b.parts[part.Part], b.size = outcome, part.Parts
	}
	const anyFile = 1 << 30
	switch outcome {
	case Cut, Running:
		b.flawed.offer(r, file)
		b.lead.offer(r, file)
	case Finished:
		b.lead.offer(r, file)
	default:
		b.lead.offer(r, file-anyFile)
	}
}

// Job ends the building. It is told how many captures are missing.
func (b *Builder) Job(missingParts int) *Job {
	j := &Job{Report: new(*b.lead.Report), MissingParts: missingParts, Size: int64(b.size)}
	for _, r := range b.ranks {
		j.Size = max(j.Size, r.Ranks)
	}
	j.Ranks = b.oneForEachRank(j.Size)
	j.findAbsent(b)
	hosts := map[string]bool{}
	for _, r := range j.Ranks {
		hosts[r.Host] = true
	}
	j.Hosts, j.Groups, j.GPUs = len(hosts), groupsOf(j.Ranks), gpusOf(b.uses)
	if b.flawed.Report != nil {
		j.Flawed, j.Live = b.flawed.Run, slices.Contains(slices.Collect(maps.Values(b.parts)), Running) || b.flawed.Live
	}
	j.Partial = j.Flawed != nil || missingParts > 0 || len(j.Missing) > 0
	j.Peaks = slices.SortedStableFunc(slices.Values(b.peaks), func(a, b report.Peak) int {
		return cmp.Compare(*cmp.Or(a.Rank, new(int64)), *cmp.Or(b.Rank, new(int64)))
	})
	stages := stagesOf(j.Ranks)
	j.Stages, j.Findings = len(stages), b.findings(j.Ranks)
	for _, stage := range stages {
		j.Findings = append(j.Findings, imbalances(stage)...)
	}
	slices.SortStableFunc(j.Findings, findings.ByUrgency)
	return j
}

// oneForEachRank takes the largest of a rank's processes. A launcher's own have another count of ranks, and are left out.
func (b *Builder) oneForEachRank(size int64) []*Rank {
	all := slices.DeleteFunc(b.ranks, func(r *Rank) bool { return r.Ranks != size })
	slices.SortFunc(all, func(a, b *Rank) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(b.PeakBytes, a.PeakBytes), cmp.Compare(a.PID, b.PID))
	})
	return slices.CompactFunc(all, func(a, b *Rank) bool { return a.Number == b.Number })
}

// findAbsent takes a rank to have used no GPU only if it is known to have been traced, to a good end.
func (j *Job) findAbsent(b *Builder) {
	local := map[string]int64{}
	for _, r := range j.Ranks {
		local[fmt.Sprint(r.Host, " ", r.File)] = r.LocalRanks
	}
	covered := int64(0)
	for _, n := range local {
		covered += n
	}
	allTraced := covered >= j.Size && j.MissingParts == 0 && outcomeOfCapture(j.Run) == Finished && b.flawed.Report == nil
	partsAreRanks, next := int64(b.size) == j.Size, 0
	for n := range j.Size {
		outcome, hasFile := b.parts[int(n)]
		switch {
		case next < len(j.Ranks) && j.Ranks[next].Number == n:
			next++
		case partsAreRanks && hasFile && outcome == Finished, !partsAreRanks && allTraced:
			j.Idle = append(j.Idle, n)
		default:
			j.Missing = append(j.Missing, n)
		}
	}
}

// With lists the ranks that have an outcome.
func (j *Job) With(outcome Outcome) (numbers []int64) {
	for _, r := range j.Ranks {
		if r.Outcome == outcome {
			numbers = append(numbers, r.Number)
		}
	}
	return numbers
}

// Rank returns nil if there is no such one.
func (j *Job) Rank(number int64) *Rank {
	at, found := slices.BinarySearchFunc(j.Ranks, number, func(r *Rank, n int64) int { return cmp.Compare(r.Number, n) })
	if !found {
		return nil
	}
	return j.Ranks[at]
}

// Notable lists up to some ranks that a user would look at first: each finding's, and then one of each group.
func (j *Job) Notable(most int) (all []*Rank) {
	add := func(r *Rank) {
		if r != nil && len(all) < most && !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	for _, f := range j.Findings {
		if f.Rank != nil {
			add(j.Rank(*f.Rank))
		}
	}
	for _, g := range j.Groups {
		add(g.Largest)
	}
	for _, r := range j.Ranks {
		add(r)
	}
	return all
}
