package render

import (
	"cmp"
	"fmt"

	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/view/words"
)

// openedHeading writes the opened process and its graph, and returns how many of the rows that took.
func (f *frame) openedHeading(rows int) int {
	p := f.state.Opened
	now := fmt.Sprintf("%s on GPU %s", f.size(p.UsedBytes), p.Device.ID())
	if p.Gone {
		now = "no longer listed on GPU " + p.Device.ID()
	}
	title := fmt.Sprintf("PID %d  %s  %s", p.PID, cmp.Or(p.User, "?"), command(p.Process))
	f.spread(f.paint(bold, clip(title, max(f.Width-len(now)-2, 3))), now)
	_, high := p.History.Range()
	graphRows := min(max(rows/7, leastGraphRows), mostGraphRows)
	f.graph(p.History, high, graphRows, always(cyan))
	return 1 + graphRows
}

func (f *frame) openedLedger() {
	f.linef("")
	switch l := f.state.Ledger; {
	case l == nil:
		f.linef("  Reading its capture...")
	case l.Err != nil:
		f.paragraph("  ", fmt.Sprintf("There is no ledger: %v.", l.Err))
	case len(l.Report.Entries) == 0 && (f.state.Opened.Gone || !l.Report.Live):
		f.paragraph("  ", "It has ended. Next: gpumem report "+escape.ShellWord(l.Path))
	case len(l.Report.Entries) == 0:
		f.linef("  Nothing has been recorded yet.")
	default:
		f.liveReport(l.Report)
	}
}

func (f *frame) liveReport(r *words.Report) {
	for _, finding := range r.Findings {
		f.headline("  ", finding) // its details would push the ledger off the screen
	}
	f.warnings(r.Warnings, "  ")
	for i, e := range r.Entries {
		if i > 0 {
			f.linef("")
		}
		f.row("  ", fmt.Sprintf("ledger on GPU %d, %s", e.Index, e.Device.Name))
		f.ledger(e, false)
		if e.Tensors != nil {
			f.roles(e.Tensors, summarySites)
			f.tensorSites(e.Tensors, nil, reportSites, 0)
			f.sites("buffers outside "+words.Owner(e.Tensors), e.Tensors.Outside, summarySites)
		} else {
			f.sites("buffers, by call site", e.Sites, reportSites)
		}
		f.notes(e)
	}
}
