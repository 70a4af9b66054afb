package words

import (
	"fmt"

	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Breach says why a gate failed.
func Breach(b report.Breach) string {
	switch b.Reason {
	case report.HasFinding:
		return fmt.Sprintf("failed --fail-on %s: %s%s", b.Finding.Kind, Whose(b.Finding), textOf(b.Finding).Headline)
	case report.PeakUnknown:
		return fmt.Sprintf("failed --max-peak: the peak of %s isn't known", Who(b.Peak.PID, b.Peak.Rank))
	case report.PeakOver:
		return fmt.Sprintf("failed --max-peak: %s reached %s on GPU %d, which is %s over",
			Who(b.Peak.PID, b.Peak.Rank), amount(b.Peak.Bytes), b.Peak.Index, size.Format(*b.Peak.Bytes-b.LimitBytes))
	case report.Unguarded:
		return "--fail-on overflow can't pass, because nothing was watching for one: trace with --guard"
	case report.Incomparable:
		return "failed --threshold: a capture doesn't hold its whole run, or the driver's figure"
	case report.Grew:
		return fmt.Sprintf("failed --threshold: the %s grew by %s, and the limit is %s", b.Change.Name, amount(b.Change.Bytes()), size.Format(b.LimitBytes))
	}
	return "a gate can't pass, because the capture doesn't hold the whole run"
}
