package render

import (
	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/view/words"
)

type findingJSON struct {
	Kind              string       `json:"kind"`
	Message           string       `json:"message"`
	PID               *int         `json:"pid"`
	Rank              *int64       `json:"rank"`
	Ranks             []int64      `json:"ranks,omitempty"`
	Fatal             bool         `json:"fatal"`
	Cause             *string      `json:"cause"`
	Site              *string      `json:"site"`
	Bytes             *int64       `json:"bytes"`
	BytesPerIteration *int64       `json:"bytes_per_iteration"`
	Holder            *string      `json:"holder"`
	HolderShape       *string      `json:"holder_shape,omitempty"`
	Remedies          []remedyJSON `json:"remedies"`
	Fault             *faultJSON   `json:"fault,omitempty"`
}

type remedyJSON struct {
	Change     string `json:"change"`
	SavesBytes *int64 `json:"saves_bytes"`
	Basis      string `json:"basis"`
	Enough     *bool  `json:"enough"`
}

func findingDocument(f words.Finding) findingJSON {
	document := findingJSON{
		Kind: string(f.Kind), Message: f.Paragraph(), PID: pidOrNull(f.PID), Rank: f.Rank, Ranks: f.Ranks, Fatal: f.Fatal, Cause: orNull(string(f.Cause)),
		Bytes: f.Bytes, BytesPerIteration: f.BytesPerIteration, Holder: orNull(words.Holder(f.Holder)), Fault: faultDocument(f.Evidence),
		Remedies: each(f.Remedies, func(r findings.Remedy) remedyJSON {
			return remedyJSON{words.Change(r), r.SavesBytes, string(r.Basis), r.Enough}
		}),
	}
	if f.Holder.Holding != nil {
		document.HolderShape = orNull(f.Holder.Shape)
	}
	if f.Place != nil {
		document.Site = &f.Place.Label
	}
	return document
}

// pidOrNull is for a snapshot or a message, which has none.
func pidOrNull(pid int) *int {
	if pid == 0 {
		return nil
	}
	return &pid
}
