// Package words puts analysis into sentences. Every view that shows a finding, a warning or a note gets it from here.
package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Report is a report with its findings and warnings in words, which later events don't change.
type Report struct {
	*report.Report
	Findings []Finding
	Warnings []string
	// Job is nil unless ranks were compared.
	Job *job.Job
}

// Finding is a finding with its text.
type Finding struct {
	findings.Finding
	Text
}

// Text is a headline, which is in lower case and has no full stop, and sentences that follow it.
type Text struct {
	Headline string
	Details  []string
	// Advice has a line for each remedy.
	Advice []string
}

func (t *Text) head(format string, args ...any) { t.Headline = fmt.Sprintf(format, args...) }

func (t *Text) add(format string, args ...any) {
	t.Details = append(t.Details, fmt.Sprintf(format, args...))
}

// Paragraph joins the headline, the details and the advice.
func (t Text) Paragraph() string {
	return strings.TrimSpace(t.Headline + ". " + strings.Join(slices.Concat(t.Details, t.Advice), " "))
}

// Describe puts a report into words.
func Describe(r *report.Report) *Report {
	described := &Report{Report: r}
	if r.Run != nil {
		described.Warnings = warnings(r.Run, r.At)
	}
	for _, f := range r.Findings {
		described.Findings = append(described.Findings, Finding{f, textOf(f)})
	}
	return described
}

func textOf(f findings.Finding) (t Text) {
	switch e := f.Evidence.(type) {
	case *findings.OutOfMemory:
		t.outOfMemory(e)
	case *findings.Logged:
		t.logged(e)
	case *findings.Spilled:
		t.spilled(e)
	case *findings.Fault:
		t.fault(e)
	case *findings.SteadyGrowth:
		t.steadyGrowth(e, f.Holder.Holding != nil)
	case *findings.StackStep:
		t.stackStep(e)
	case *findings.BufferStep:
		t.bufferStep(e)
	case *findings.NeverFreed:
		t.neverFreed(e)
	case *findings.NoGPUWork:
		t.noGPUWork(e)
	case *findings.UnusedGraph:
		t.unusedGraph(e)
	case *findings.Garbage:
		t.garbage(e)
	case *findings.Workspaces:
		t.workspaces(e)
	case *findings.ExcessCache:
		t.excessCache(e)
	case *findings.IdleCache:
		t.idleCache(e)
	case *findings.UnneededStack:
		t.unneededStack(e)
	case *findings.IdleContext:
		t.idleContext(e)
	case *job.Imbalance:
		t.imbalance(e)
	default:
		t.head("%s: %+v", f.Kind, e)
	}
	t.holder(f.Holder)
	t.shared(f)
	for _, r := range f.Remedies {
		t.Advice = append(t.Advice, remedy(r))
	}
	return t
}

// Holder names what keeps some tensors, or is "" if that isn't known.
func Holder(h findings.Holder) string {
	switch {
	case h.Holding == nil:
		return ""
	case h.Graph:
		return "the autograd graph of " + h.Path
	}
	return h.Path
}

func (t *Text) holder(h findings.Holder) {
	switch {
	case h.Unasked:
		t.add(`"gpumem trace --holders" names what keeps them.`)
	case h.Holding == nil:
	case h.Graph || h.Shape == "":
		t.add("The holder is %s.", Holder(h))
	default:
		t.add("The holder is %s, which has tensors such as %s.", h.Path, h.Shape)
	}
}

// Where names a process and its device, as far as they are known.
func Where(pid, index int, device string) string {
	text := fmt.Sprint("GPU ", index)
	if pid != 0 {
		text = fmt.Sprintf("PID %d on %s", pid, text)
	}
	return strings.TrimSuffix(text+", "+device, ", ")
}

func amount(n *int64) string {
	if n == nil {
		return "an unknown amount"
	}
	return size.Format(*n)
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
