package render

import (
	"fmt"

	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

// ledger writes the lines. In full, it includes the empty and unknown ones, and says how each is known.
func (p *page) ledger(e report.Entry, full bool) {
	width := 12
	for _, l := range e.Uncharged {
		width = max(width, len("+ "+l.Name+" "))
	}
	line := func(name string, bytes *int64, measured bool, detail string) {
		lead := fmt.Sprintf("    %-*s%s   ", width, name, p.sizeCell(bytes))
		if full && (bytes != nil || !e.Device.Unseen()) {
			lead += p.paint(faint, basis(measured)) + "  "
		}
		if bytes != nil && *bytes == 0 {
			detail = ""
		}
		p.paragraph(lead, detail)
	}
	for _, l := range e.Lines {
		shown := full && !e.Device.Unseen() || l.Bytes != nil && (*l.Bytes != 0 || l.Name == report.CauseUnexplained)
		switch t := e.Tensors; {
		case !shown:
		case l.Name == report.CauseBuffers && t != nil:
			spilled, cached := "", "unused"
			if t.LargestFreeBytes != nil {
				cached += "; the largest free block is " + p.size(t.LargestFreeBytes)
			}
			if t.SpilledBytes > 0 {
				spilled = "the next two also include " + p.size(&t.SpilledBytes) + " that is spilled"
			}
			line(l.Name, l.Bytes, true, spilled)
			line("  tensors", &t.LiveBytes, true, size.Count(t.LiveCount)+" live; their own peak was "+p.size(&t.PeakBytes))
			line("  cached", &t.CachedBytes, false, cached)
			line("  outside", seen(e, t.OutsideBytes), true, "not from "+words.Owner(t))
		default:
			line(l.Name, l.Bytes, l.Measured, words.Detail(e, l))
		}
	}
	source := "the driver's own figure"
	if e.Device.Unseen() {
		source = "with the context, which a snapshot doesn't have"
	} else if e.DriverBytes == nil {
		source = "the driver gave no figure"
	} else if !e.Moment.Measured {
		source = "the driver's last figure, and changes since"
	}
	line("total", e.DriverBytes, e.Moment.Measured, source)
	for _, l := range e.Uncharged {
		line("+ "+l.Name, l.Bytes, l.Measured, words.Detail(e, l))
	}
}

func basis(measured bool) string {
	return map[bool]string{true: "measured", false: "computed"}[measured]
}
