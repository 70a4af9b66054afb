package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

const (
	summaryEntries, summarySites = 4, 3
	reportSites, reportFrames    = 10, 3
)

// Summary writes the findings and the ledgers in a few lines, and then the next command to type, if there is one.
func Summary(style Style, r *words.Report, next string) []byte {
	p := page{Style: style}
	p.findings(r, "gpumem: ")
	if len(r.Findings)+len(r.Warnings) == 0 {
		p.linef("gpumem: no findings")
	}
	entries := slices.SortedStableFunc(slices.Values(r.Entries), func(a, b report.Entry) int { return cmp.Compare(b.PeakBytes, a.PeakBytes) })
	for _, e := range entries[:min(len(entries), summaryEntries)] {
		p.linef("")
		p.heading(r, e)
		p.ledger(e, false)
		if e.Tensors != nil {
			p.roles(e.Tensors, summarySites)
			p.tensorSites(e.Tensors, nil, summarySites, 0)
			p.tensorHolders(e.Tensors.Holders, summarySites)
		}
		p.notes(e)
	}
	if rest := len(entries) - summaryEntries; rest > 0 {
		p.linef("  and %s", size.Plural(rest, "more ledger"))
	}
	if len(entries) > 0 && next != "" {
		p.linef("  next: %s", escape.Terminal(next))
	}
	return p.Bytes()
}

// Logged writes what a log's messages show, and the command that would tell more.
func Logged(style Style, r *words.Report, next string) []byte {
	p := page{Style: style}
	p.findings(r, "gpumem: ")
	p.linef("  For what the memory was for, and what each change would save: %s", escape.Terminal(next))
	return p.Bytes()
}

// Report writes a whole report. With all, no list is cut short.
func Report(out io.Writer, style Style, r *words.Report, all bool) error {
	p := page{Style: style, out: bufio.NewWriter(out)}
	sites, frames := reportSites, reportFrames
	if all {
		sites, frames = unlimited, unlimited
	}
	p.Write(Title(style, r))
	if len(r.Findings)+len(r.Warnings) > 0 {
		p.linef("")
		p.findings(r, "")
	}
	for _, e := range r.Entries {
		p.linef("")
		p.heading(r, e)
		p.ledger(e, true)
		if e.Tensors != nil {
			p.roles(e.Tensors, sites)
			p.tensorSites(e.Tensors, e.Buffers.Where(replay.Buffer.IsTensor), sites, frames)
			p.tensorHolders(e.Tensors.Holders, sites)
			p.sites("buffers outside "+words.Owner(e.Tensors), e.Tensors.Outside, sites)
		} else {
			p.sitesAndStacks("buffers, by call site", e.Sites, nil, e.Buffers.Where(replay.Buffer.Charged), sites, frames)
		}
		p.marks(e, sites)
		p.activity(e)
		p.notes(e)
	}
	p.flush()
	return p.out.Flush()
}

// Title writes the command, and when it ran.
func Title(style Style, r *words.Report) []byte {
	p := page{Style: style}
	p.row("", strings.Join(r.Info.Command, " "))
	p.linef("%s", p.paint(faint, Traced(r)))
	return p.Bytes()
}

const unlimited = 1 << 30

// Traced says when a run was recorded, and how it ended.
func Traced(r *words.Report) string {
	if r.Run.Import != nil && r.Info.Started.IsZero() {
		return "a PyTorch snapshot"
	}
	if r.Run.Import != nil {
		return "a PyTorch snapshot from " + r.Info.Started.Format("2006-01-02 15:04")
	}
	if r.Info.Attached {
		return "attached " + r.Info.Started.Format("2006-01-02 15:04") + ending(r) + "; steps are counted from then"
	}
	return "traced " + r.Info.Started.Format("2006-01-02 15:04") + ending(r)
}

func ending(r *words.Report) string {
	switch {
	case r.Live && !r.Elsewhere:
		return "; still running"
	case r.End == nil || r.End.Status == nil:
		return ""
	case r.End.Signal != "":
		return "; killed by " + escape.Terminal(r.End.Signal)
	}
	return fmt.Sprint("; exit status ", *r.End.Status)
}

func (p *page) findings(r *words.Report, lead string) {
	several := slices.ContainsFunc(r.Entries, func(e report.Entry) bool { return e.PID != r.Entries[0].PID }) ||
		slices.ContainsFunc(r.Findings, func(f words.Finding) bool { return f.PID != r.Findings[0].PID })
	for _, f := range r.Findings {
		if f.Rank != nil {
			f.Headline = words.Whose(f.Finding) + f.Headline
		} else if several {
			f.Headline = fmt.Sprintf("PID %d: %s", f.PID, f.Headline)
		}
		p.headline(lead, f)
		for _, detail := range f.Details {
			p.paragraph("  ", detail)
		}
		if len(f.Advice) > 0 {
			p.linef("  What would help")
		}
		for _, advice := range f.Advice {
			p.paragraph("    - ", advice)
		}
	}
	p.warnings(r.Warnings, lead)
}

func (p *page) headline(lead string, f words.Finding) {
	wrapped, color := page{Style: p.Style}, bold
	wrapped.paragraph(lead, f.Headline)
	if f.Fatal {
		color = red
	}
	p.linef("%s", p.paint(color, strings.TrimSuffix(wrapped.String(), "\n")))
}

func (p *page) warnings(all []string, lead string) {
	for _, warning := range all {
		p.paragraph(lead+p.paint(yellow, "warning")+": ", warning)
	}
}

func momentName(at string, live bool) string {
	switch {
	case at == replay.AtExit && live:
		return "now"
	case at == replay.AtExit:
		return "at exit"
	case at == replay.AtPeak:
		return "at the peak"
	case at == replay.AtOOM:
		return "at the failure"
	case at == replay.AtTensors:
		return "at the tensors' peak"
	}
	return fmt.Sprintf("at %q", at)
}

func (p *page) heading(r *words.Report, e report.Entry) {
	when := momentName(r.At, r.Live)
	if r.At == replay.AtExit && r.Info.Attached && !r.Live {
		when = "at the end"
	}
	if !r.Info.Started.IsZero() {
		when += fmt.Sprintf(", %v in", e.Elapsed)
	}
	p.paragraph("  ", when+": "+words.Placed(e.Placement, e.PID, e.Index, e.Device.Name))
}

func (p *page) signed(n int64) string {
	if n > 0 {
		return p.sizeColumn("+" + p.size(&n))
	}
	return p.sizeCell(&n)
}

func (p *page) marks(e report.Entry, limit int) {
	if len(e.Marks) == 0 {
		return
	}
	titles := p.sizeColumn("PEAK") + " " + p.sizeColumn("NET")
	if e.Tensors != nil {
		titles += " " + p.sizeColumn("TENSORS") + " " + p.sizeColumn("NET")
	}
	p.linef("\n  marks\n    %s", p.paint(faint, titles+"   TIMES  NAME"))
	for _, m := range e.Marks[:min(len(e.Marks), limit)] {
		figures := p.sizeCell(&m.PeakBytes) + " " + p.signed(m.NetBytes)
		if e.Tensors != nil {
			figures += " " + p.sizeCell(&m.TensorPeakBytes) + " " + p.signed(m.NetTensorBytes)
		}
		p.row(fmt.Sprintf("    %s %7s  ", figures, size.Count(m.Count)), m.Name)
	}
	if rest := len(e.Marks) - limit; rest > 0 {
		p.linef("    and %s; --all lists them", size.Plural(rest, "more mark"))
	}
}

func (p *page) activity(e report.Entry) {
	p.linef("")
	for _, sentence := range Activity(p.Style, e) {
		p.paragraph("  ", sentence)
	}
}

// Activity says what a process launched and copied, and which of its calls failed.
func Activity(style Style, e report.Entry) []string {
	p, c := page{Style: style}, e.Counters
	sentences := []string{fmt.Sprintf("In all, the process made %s, and copied %s to devices, %s from them and %s otherwise.",
		size.Plural(c.Launches, "launch"), p.size(&c.ToDeviceBytes), p.size(&c.ToHostBytes), p.size(&c.OtherCopyBytes))}
	if e.Device.Unseen() {
		sentences = nil
	}
	if e.Iterations != nil {
		sentences = append(sentences, fmt.Sprintf("Its main loop ran %s.", size.Plural(*e.Iterations, "time")))
	}
	for _, f := range e.FailedCalls {
		sentences = append(sentences, fmt.Sprintf("%s failed %s with %s, at %s.", f.Call, size.Plural(f.Count, "time"), f.Error, f.Place.Label))
	}
	return sentences
}

func (p *page) notes(e report.Entry) {
	for _, note := range words.Notes(e) {
		p.paragraph("  ", note)
	}
}
