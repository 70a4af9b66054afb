package words

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// DescribeRanks is Describe, but compares the ranks of a report that has several.
func DescribeRanks(r *report.Report) *Report {
	if j := job.Of(r); j != nil {
		return DescribeJob(j)
	}
	return Describe(r)
}

// DescribeJob has the warnings of only one or two of a job's captures, since ranks' are alike.
func DescribeJob(j *job.Job) *Report {
	var w warningList
	if len(j.Missing) > 0 {
		w.add("There is no recording of %s using a GPU, so this report is partial. If there are captures elsewhere, give report them all, or one folder.", Ranks(j.Missing))
	} else if j.MissingParts > 0 {
		w.add("The job has %s that can't be found, so this report is partial.", size.Plural(j.MissingParts, "more capture"))
	}
	if cut := j.With(job.Cut); len(cut) > 0 {
		w.add("The recording of %s was cut short, so this report is partial.", Ranks(cut))
	}
	sample := *cmp.Or(j.Flawed, j.Run)
	sample.Missing = 0 // that has been said
	described := Describe(j.Report)
	described.Job, described.Warnings = j, append(w, warnings(&sample, j.At)...)
	return described
}

// Who names a process by its rank, if it has one.
func Who(pid int, rank *int64) string {
	if rank != nil {
		return fmt.Sprint("rank ", *rank)
	}
	return fmt.Sprint("PID ", pid)
}

// Whose returns what goes before a finding's headline to give its ranks, or "".
func Whose(f findings.Finding) string {
	switch {
	case f.First:
		return Who(f.PID, f.Rank) + " was first: "
	case len(f.Ranks) > 1:
		return Ranks(f.Ranks) + ": "
	case f.Rank != nil:
		return Who(f.PID, f.Rank) + ": "
	}
	return ""
}

// Placed is Where, for a process that may have a rank.
func Placed(at ledger.Placement, pid, index int, device string) string {
	if at.Rank == nil {
		return Where(pid, index, device)
	}
	return fmt.Sprintf("rank %d on %s, %s", *at.Rank, cmp.Or(at.Host, "an unknown host"), Where(pid, index, device))
}

func (t *Text) shared(f findings.Finding) {
	others := slices.DeleteFunc(slices.Clone(f.Ranks), func(n int64) bool { return n == *f.Rank })
	switch {
	case len(others) == 0:
	case f.Fatal:
		t.add("%s ran out later than rank %d, for the same cause.", capitalized(Ranks(others)), *f.Rank)
	default:
		t.add("The figures are rank %d's, of %s.", *f.Rank, Ranks(f.Ranks))
	}
}

func (t *Text) imbalance(e *job.Imbalance) {
	t.head("holds %s more than its peers", size.Format(e.ExcessBytes))
	switch {
	case e.SourceBytes > 0 && e.Source.Line != "":
		t.Headline += fmt.Sprintf(", %s of it under %s", size.Format(e.SourceBytes), e.Source.Line)
	case e.SourceBytes > 0:
		t.Headline += fmt.Sprintf(", %s of it from %s", size.Format(e.SourceBytes), e.Source)
	}
	if e.RoleBytes > 0 {
		t.add("By role, %s of it is %s.", size.Format(e.RoleBytes), e.Role)
	}
	t.add("That is against %s, which %s about %s, leaving out unused cache.", size.Plural(e.Peers, "rank"), map[bool]string{true: "holds", false: "hold"}[e.Peers == 1], size.Format(e.PeerBytes))
}

// Outcomes say how ranks ended.
var Outcomes = map[job.Outcome]string{
	job.Finished: "finished", job.Running: "running", job.Failed: "failed", job.Killed: "killed", job.Cut: "cut short", job.OutOfMemory: "ran out",
}

// JobNotes ends with what the job needed of each kind of GPU.
func JobNotes(j *job.Job) []string {
	notes := []string{}
	if len(j.Idle) > 0 {
		notes = append(notes, fmt.Sprintf("%s used no GPU.", capitalized(Ranks(j.Idle))))
	}
	if j.Stages > 1 {
		notes = append(notes, fmt.Sprintf("The ranks do %d kinds of work, as a pipeline's stages do. Each is compared only with its own kind.", j.Stages))
	}
	var names []string
	for _, g := range j.GPUs {
		if !slices.Contains(names, g.Name) {
			names = append(names, g.Name)
			notes = append(notes, need(slices.DeleteFunc(slices.Clone(j.GPUs), func(other job.GPU) bool { return other.Name != g.Name })))
		}
	}
	return notes
}

func need(cards []job.GPU) string {
	which := fmt.Sprintf("%s (%s)", size.Plural(len(cards), "GPU"), cards[0].Name)
	if slices.ContainsFunc(cards, func(g job.GPU) bool { return g.NeedBytes == nil }) {
		return fmt.Sprintf("What the job needed of its %s isn't known, since the driver gave no figure.", which)
	}
	byNeed := func(a, b job.GPU) int { return cmp.Compare(*a.NeedBytes, *b.NeedBytes) }
	most, least := slices.MaxFunc(cards, byNeed), slices.MinFunc(cards, byNeed)
	bytes := size.Format(*most.NeedBytes)
	if slices.ContainsFunc(cards, func(g job.GPU) bool { return g.AtLeast }) {
		bytes = "at least " + bytes
	}
	text := fmt.Sprintf("The job needed %s of its %s, and had %s.", bytes, which, amount(most.TotalBytes))
	if len(cards) > 1 && size.Format(*most.NeedBytes) == size.Format(*least.NeedBytes) {
		text = fmt.Sprintf("The job needed %s of each of its %s, and had %s.", bytes, which, amount(most.TotalBytes))
	} else if len(cards) > 1 {
		text = fmt.Sprintf("Of its %s, the job needed %s on the fullest and %s on the emptiest, and had %s on each.", which, bytes, size.Format(*least.NeedBytes), amount(most.TotalBytes))
	}
	if 10*most.CachedBytes > *most.NeedBytes && !most.AtLeast {
		text += fmt.Sprintf(` Up to %s of that is cache, and "gpumem fit" says how much it can do without.`, size.Format(most.CachedBytes))
	}
	return text
}
