package webpage

import (
	"fmt"
	"strings"

	"github.com/gpumem/gpumem/internal/view/words"
)

type finding struct {
	Kind, Headline string
	// Process is empty if the page has only one.
	Process  string
	Details  []string
	Remedies []remedy
	Fatal    bool
	// Evidence is nil if the page has nothing of its process.
	Evidence *evidence
}

// remedy is a line of advice, split into what to do and what that gives.
type remedy struct {
	Change, Effect string
	Enough         *bool
}

func findingOf(f words.Finding, rows []row) finding {
	out := finding{Kind: string(f.Kind), Headline: f.Headline, Details: f.Details, Fatal: f.Fatal, Evidence: evidenceOf(f.Finding, rows)}
	for i, advice := range f.Advice {
		r := remedy{Change: advice}
		if i < len(f.Remedies) {
			change := words.Change(f.Remedies[i]) + "."
			if effect, found := strings.CutPrefix(advice, change); found {
				r = remedy{change, strings.TrimSpace(effect), f.Remedies[i].Enough}
			}
		}
		out.Remedies = append(out.Remedies, r)
	}
	switch {
	case len(rows) < 2:
	case f.Rank != nil:
		out.Process = nameOf(f.Rank, "", 0)
	case out.Evidence != nil && rows[out.Evidence.Row].track != nil && f.PID != 0:
		out.Process = fmt.Sprintf("PID %d, %s", f.PID, rows[out.Evidence.Row].Name)
	default:
		out.Process = nameOf(nil, "", f.PID)
	}
	return out
}
