package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
	"github.com/gpumem/gpumem/kernel"
)

// FitRun writes each process's table of settings, and then the verdict.
func FitRun(style Style, r *runs.Prediction) []byte {
	p := page{Style: style}
	for _, process := range r.Processes {
		p.paragraph("", words.Placed(process.Process.Placement, process.Process.PID, process.Account.Index(), process.Account.Device.Name))
		if process.Tensors > 0 {
			p.settings(process, r.LimitBytes != nil)
		} else {
			p.linef("  needs %s", p.size(p.atLeast(process.Chosen.NeedBytes)))
		}
		for _, note := range words.RunNotes(process, r.Target) {
			p.paragraph("  ", note)
		}
		p.linef("")
	}
	lead := p.paint(cmp.Or(map[kernel.Verdict]string{kernel.Fits: green, kernel.No: red}[r.Verdict], yellow), string(r.Verdict)) + ": "
	if r.LimitBytes == nil && r.Verdict == kernel.Unknown {
		lead = "gpumem: "
	}
	for _, sentence := range words.RunVerdict(r) {
		p.paragraph(lead, sentence)
		lead = "  "
	}
	return p.Bytes()
}

// atLeast rounds a need up, because people give it to "run --mem" as it is written.
func (s Style) atLeast(need *int64) *int64 {
	if need == nil || s.Exact {
		return need
	}
	return new(size.Ceil(*need))
}

func (p *page) settings(process *runs.Process, judged bool) {
	verdictCell := func(string) string { return "" }
	if judged {
		verdictCell = func(text string) string { return fmt.Sprintf("%-8s  ", text) }
	}
	p.linef("%s", p.paint(faint, fmt.Sprintf("  %s %s  %sPYTORCH_CUDA_ALLOC_CONF", p.sizeColumn("NEED"), p.sizeColumn("RESERVED"), verdictCell("VERDICT"))))
	for _, s := range process.Settings {
		name := cmp.Or(s.AllocConf, "the default")
		if s.Recorded {
			name += " (recorded)"
		}
		p.paragraph(fmt.Sprintf("  %s %s  %s", p.sizeCell(p.atLeast(s.NeedBytes)), p.sizeCell(s.ReservedPeakBytes), verdictCell(string(s.Verdict))), name)
	}
}

// FitRunJSON writes a run's prediction.
func FitRunJSON(r *runs.Prediction) []byte {
	type settingJSON struct {
		AllocConf string         `json:"alloc_conf"`
		Reserved  *int64         `json:"reserved_peak_bytes"`
		Need      *int64         `json:"need_bytes"`
		Fits      *bool          `json:"fits"`
		Verdict   kernel.Verdict `json:"verdict"`
		Recorded  bool           `json:"recorded"`
	}
	type processJSON struct {
		PID      *int          `json:"pid"`
		Rank     *int64        `json:"rank"`
		Device   int           `json:"device"`
		Need     *int64        `json:"need_bytes"`
		AtLeast  bool          `json:"at_least"`
		Exact    *bool         `json:"replay_matches"`
		Settings []settingJSON `json:"settings"`
		Notes    []string      `json:"notes"`
	}
	name := func(card kernel.Target) string { return card.Name }
	document := map[string]any{
		"verdict": r.Verdict, "message": strings.Join(words.RunVerdict(r), " "), "need_bytes": r.NeedBytes, "at_least": r.AtLeast, "limit_bytes": r.LimitBytes,
		"gpu": nil, "smallest_gpus": each(r.Cards, name), "smallest_mig_profiles": each(r.Profiles, name),
		"processes": each(r.Processes, func(p *runs.Process) processJSON {
			d := processJSON{PID: pidOrNull(p.Process.PID), Rank: p.Process.Placement.Rank, Device: p.Account.Index(), Need: p.Chosen.NeedBytes, AtLeast: p.AtLeast, Notes: words.RunNotes(p, r.Target)}
			d.Settings = each(p.Settings, func(s *runs.Setting) settingJSON {
				return settingJSON{s.AllocConf, s.ReservedPeakBytes, s.NeedBytes, s.Fits(), s.Verdict, s.Recorded}
			})
			if p.Tensors > 0 {
				d.Exact = new(p.Check.Differences == 0 && !p.Thinned)
			}
			return d
		}),
	}
	if r.Target.Card != nil {
		document["gpu"] = r.Target.Card.Name
	}
	return encode(document)
}
