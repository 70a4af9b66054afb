package render

import (
	"fmt"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/job"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

// A job's report is to fit one screen, so later findings have only their headlines.
const wholeFindings, listedFindings, listedAdvice = 2, 5, 3

// Job writes a report that compares ranks. With all, it has every finding whole, and a row for each rank.
func Job(style Style, r *words.Report, lead, next string, all bool) []byte {
	p, j, shown := page{Style: style}, r.Job, *r
	if !all {
		shown.Findings = brief(r.Findings)
	}
	p.findings(&shown, lead)
	if rest := len(r.Findings) - len(shown.Findings); rest > 0 {
		p.linef("%sand %s; --all lists them", lead, size.Plural(rest, "more finding"))
	}
	if len(r.Findings)+len(r.Warnings) == 0 {
		p.linef("%sno findings", lead)
	}
	p.linef("\n  %s on %s", size.Plural(len(j.Ranks), "rank"), size.Plural(j.Hosts, "host"))
	groups := j.Groups
	if all {
		groups = each(j.Ranks, func(r *job.Rank) job.Group { return job.Group{Numbers: []int64{r.Number}, Largest: r} })
	}
	if len(groups) > 0 {
		p.linef("    %s", p.paint(faint, p.sizeColumn("PEAK")+" "+p.sizeColumn("TENSORS")+"  END        RANKS"))
	}
	for _, g := range groups {
		p.group(g)
	}
	for _, note := range words.JobNotes(j) {
		p.paragraph("  ", note)
	}
	if notable := j.Notable(1); len(notable) > 0 {
		p.linef("  next: %s --rank %d", escape.Terminal(next), notable[0].Number)
	}
	return p.Bytes()
}

func brief(all []words.Finding) (shown []words.Finding) {
	for i, f := range all[:min(len(all), listedFindings)] {
		f.Advice = f.Advice[:min(len(f.Advice), listedAdvice)]
		if i >= wholeFindings {
			f.Details, f.Advice = nil, nil
		}
		shown = append(shown, f)
	}
	return shown
}

func (p *page) group(g job.Group) {
	r := g.Largest
	var peak *int64
	if r.Measured {
		peak = &r.PeakBytes
	}
	tensors, about := p.sizeColumn(""), []string{}
	if r.TensorBytes > 0 {
		tensors = p.sizeCell(&r.TensorBytes)
	}
	if len(g.Numbers) == 1 {
		about = append(about, "on "+r.Host)
	} else if r.Measured && 20*(r.PeakBytes-g.LeastBytes) > r.PeakBytes {
		about = append(about, "down to "+p.size(&g.LeastBytes))
	}
	for role := range roles.Count {
		if 2*r.Roles[role] > r.TensorBytes && role != roles.Other {
			about = append(about, "mostly "+role.String())
		}
	}
	_, numbers, _ := strings.Cut(words.Ranks(g.Numbers), " ")
	if len(about) > 0 {
		numbers += " (" + strings.Join(about, "; ") + ")"
	}
	p.row(fmt.Sprintf("    %s %s  %-9s  ", p.sizeCell(peak), tensors, words.Outcomes[r.Outcome]), numbers)
}

type jobJSON struct {
	Size    int64       `json:"ranks"`
	Missing []int64     `json:"missing_ranks"`
	Cut     []int64     `json:"cut_ranks"`
	Groups  []groupJSON `json:"groups"`
	GPUs    []gpuJSON   `json:"gpus"`
	Notes   []string    `json:"notes"`
}

type groupJSON struct {
	Ranks []int64 `json:"ranks"`
	End   string  `json:"end"`
	Peak  *int64  `json:"peak_bytes"`
}

type gpuJSON struct {
	Host    *string `json:"host"`
	Device  int     `json:"device"`
	UUID    *string `json:"uuid"`
	Need    *int64  `json:"need_bytes"`
	AtLeast bool    `json:"at_least"`
	Total   *int64  `json:"total_bytes"`
}

func jobDocument(j *job.Job) *jobJSON {
	if j == nil {
		return nil
	}
	groups := each(j.Groups, func(g job.Group) groupJSON {
		document := groupJSON{Ranks: g.Numbers, End: words.Outcomes[g.Largest.Outcome]}
		if g.Largest.Measured {
			document.Peak = &g.Largest.PeakBytes
		}
		return document
	})
	gpus := each(j.GPUs, func(g job.GPU) gpuJSON {
		return gpuJSON{orNull(g.Host), g.Index, orNull(g.UUID), g.NeedBytes, g.AtLeast, g.TotalBytes}
	})
	return &jobJSON{j.Size, append([]int64{}, j.Missing...), append([]int64{}, j.With(job.Cut)...), groups, gpus, words.JobNotes(j)}
}
