package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
)

func (p *page) sites(title string, sites []replay.SiteSum, limit int) {
	p.sitesAndStacks(title, sites, nil, nil, limit, 0)
}

func (p *page) tensorSites(t *report.Tensors, tensors replay.Buffers, limit, frames int) {
	p.sitesAndStacks("tensors, by line", t.Sites, t.Within, tensors, limit, frames)
}

// sitesAndStacks takes the buffers that the sites sum up, and the branches within the first.
// With no limit on frames, each stack has its own total.
func (p *page) sitesAndStacks(title string, sites []replay.SiteSum, within []replay.Branch, buffers replay.Buffers, limit, frames int) {
	if len(sites) == 0 {
		return
	}
	stacks := buffers.ByStack()
	p.linef("\n  %s", title)
	for i, s := range sites[:min(len(sites), limit)] {
		lead := fmt.Sprintf("    %s %7s  ", p.sizeCell(&s.Bytes), size.Count(s.Count)+"x")
		p.row(lead, s.Label)
		if i == 0 && within != nil && frames != unlimited {
			for _, b := range within[:min(len(within), limit)] {
				if b.Bytes >= s.Bytes/100 {
					p.row(fmt.Sprintf("%s%s in ", strings.Repeat(" ", len(lead)+2), p.size(&b.Bytes)), b.Frame.String())
				}
			}
		} else {
			p.stacksOf(s, stacks[s.Site], len(lead)+2, frames)
		}
		p.flush()
	}
	if len(sites) > limit {
		var bytes int64
		for _, s := range sites[limit:] {
			bytes += s.Bytes
		}
		p.linef("    %s          from %s", p.sizeCell(&bytes), size.Plural(len(sites)-limit, "more place"))
	}
}

// stacksOf writes a site's one stack, or else all of several or the largest, each with its share.
func (p *page) stacksOf(site replay.SiteSum, several []replay.SiteSum, indent, frames int) {
	margin := strings.Repeat(" ", indent)
	if several == nil {
		for _, text := range around(site.Place, frames) {
			p.row(margin, text)
		}
	}
	for i, s := range several {
		lines := around(s.Place, frames)
		if frames != unlimited && (i > 0 || len(lines) == 0) {
			break
		}
		p.linef("%s%s, %s, from stack %d of %d:", margin, p.size(&s.Bytes), size.Count(s.Count)+"x", i+1, len(several))
		for _, text := range lines {
			p.row(margin+"  ", text)
		}
	}
}

// around lists the library call that a place's lead makes, and the user's own frames that led to it.
func around(place *callsite.Place, limit int) (lines []string) {
	if limit == 0 {
		return nil
	}
	frames := place.Frames()
	at := slices.Index(frames, place.Lead)
	if limit == unlimited {
		for _, f := range frames {
			lines = append(lines, f.String())
		}
		return lines
	}
	if at > 0 && place.Lead.Python && frames[at-1].Python {
		innermost := slices.IndexFunc(frames, func(f callsite.Frame) bool { return f.Python })
		lines = append(lines, fmt.Sprintf("in %s, through %s", frames[innermost], size.Plural(at-innermost, "library frame")))
	}
	for _, f := range frames[at+1:] {
		if !f.Library && f.Function != "_start" {
			lines = append(lines, "from "+f.String())
		}
	}
	return lines[:min(len(lines), limit)]
}
