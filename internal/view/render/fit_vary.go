package render

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpumem/gpumem/internal/fit/vary"
	"github.com/gpumem/gpumem/internal/sys/size"
)

// Varied is a search's result, with the value's name and what it was to fit.
type Varied struct {
	vary.Result
	Name, Target string
}

// Trial says how one went.
func Trial(style Style, name string, t vary.Trial) string {
	outcome := "ran out of memory"
	if t.Fits {
		outcome = map[bool]string{true: "fits, and was ended once steady", false: "fits, and finished"}[t.Ended]
	}
	return fmt.Sprintf("%s=%d %s; its peak was %s", name, t.Value, outcome, style.size(&t.PeakBytes))
}

// FitVaried writes the answer.
func FitVaried(style Style, v Varied) []byte {
	p := page{Style: style}
	if v.Largest == 0 {
		p.paragraph(p.paint(red, "no")+": ", fmt.Sprintf("not even %s=%d fits %s. Try a smaller --from, or \"gpumem trace\" to see why.", v.Name, v.Trials[0].Value, v.Target))
		return p.Bytes()
	}
	p.paragraph(p.paint(green, "largest")+": ", fmt.Sprintf("%s=%d fits %s, and needs %s.", v.Name, v.Largest, v.Target, p.size(p.atLeast(&v.NeedBytes))))
	if unit := int64(math.Round(v.UnitBytes)); v.FixedBytes != nil {
		p.paragraph("  ", fmt.Sprintf("About %s is fixed, and each unit of %s takes %s.", p.size(v.FixedBytes), v.Name, p.size(&unit)))
	} else {
		p.paragraph("  ", fmt.Sprintf("Memory grows faster than %s does. Near there, each unit takes %s.", v.Name, p.size(&unit)))
	}
	if v.Gap != 0 {
		p.paragraph("  ", fmt.Sprintf("The cache fragments near there, so some smaller values, such as %s=%d, may run out.", v.Name, v.Gap))
	}
	if !v.Confirmed {
		p.paragraph("  ", "That is a prediction, and unconfirmed, because this GPU has too little free to try it.")
	}
	how := "Each ran to its end."
	if slices.ContainsFunc(v.Trials, func(t vary.Trial) bool { return t.Ended && t.Fits }) {
		how = "They were ended once their memory was steady. If evaluation or the longest batch comes late, add --whole."
		if first := v.Trials[0]; first.Demands[0].Tensors > 0 && !first.Trained {
			how = "They were ended once their memory was steady, and no backward pass had been seen. If training or the longest batch comes later, add --whole."
		}
	}
	p.paragraph("  ", fmt.Sprintf("It took %s. %s", size.Plural(len(v.Trials), "trial"), how))
	return p.Bytes()
}

// FitVariedJSON writes the answer, and the trials.
func FitVariedJSON(v Varied) []byte {
	document := map[string]any{
		"name": v.Name, "largest": nil, "need_bytes": nil, "fixed_bytes": v.FixedBytes, "unit_bytes": nil, "confirmed": v.Confirmed,
		"runs": each(v.Trials, func(t vary.Trial) map[string]any {
			return map[string]any{"value": t.Value, "peak_bytes": t.PeakBytes, "fits": t.Fits, "ended_early": t.Ended}
		}),
	}
	if v.Largest > 0 {
		document["largest"], document["need_bytes"], document["unit_bytes"] = v.Largest, v.NeedBytes, int64(math.Round(v.UnitBytes))
	}
	return encode(document)
}
