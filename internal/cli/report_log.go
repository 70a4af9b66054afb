package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/trace/oomlog"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
)

// renderLog explains the out-of-memory messages in what isn't a run.
func (r *reportCommand) renderLog(in *input) (*report.Report, document, error) {
	stop := r.progress("reading " + in.path + "...")
	messages, err := oomlog.Read(in.content)
	stop()
	switch {
	case err != nil:
		return nil, nil, in.named(err)
	case len(messages) == 0:
		return nil, nil, in.named(errors.New(`it isn't a gpumem capture or a PyTorch snapshot, and holds no out-of-memory message of PyTorch's, JAX's or CuPy's. ` +
			`Make a capture with "gpumem trace -- COMMAND"`))
	case r.format != "text" && r.format != "json":
		return nil, nil, fmt.Errorf("a message has too little for the %s format, which needs a capture or a snapshot", r.format)
	}
	result := report.OfLog(messages)
	described := words.Describe(result)
	if r.format == "json" {
		return result, func(out io.Writer) error { return render.ReportJSON(out, described, false) }, nil
	}
	return result, ready(render.Logged(r.textStyle(), described, words.TraceCommand(result.Findings[0].Evidence.(*findings.Logged)))), nil
}
