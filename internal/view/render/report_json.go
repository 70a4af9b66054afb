package render

import (
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/view/words"
)

type frameJSON struct {
	Function *string `json:"function"`
	File     *string `json:"file"`
	Line     *int    `json:"line"`
	Module   *string `json:"module"`
	Python   bool    `json:"python"`
	Library  bool    `json:"library"`
}

func frameDocument(f callsite.Frame) frameJSON {
	document := frameJSON{orNull(f.Function), orNull(f.File), nil, orNull(f.Module), f.Python, f.Library}
	if f.Line > 0 {
		document.Line = &f.Line
	}
	return document
}

// stackJSON makes its frames only as it is written.
type stackJSON struct{ place *callsite.Place }

func (s stackJSON) MarshalJSONTo(out *jsontext.Encoder) error {
	return json.MarshalEncode(out, each(s.place.Frames(), frameDocument))
}

type siteJSON struct {
	Site   string         `json:"site"`
	Owner  *string        `json:"owner"`
	Bytes  int64          `json:"bytes"`
	Count  int64          `json:"count"`
	Stack  stackJSON      `json:"stack"`
	Stacks []stackSumJSON `json:"stacks,omitempty"`
}

type stackSumJSON struct {
	Bytes int64     `json:"bytes"`
	Count int64     `json:"count"`
	Stack stackJSON `json:"stack"`
}

// siteDocuments gives each stack its own total, for the sites that have several among some buffers.
func siteDocuments(sites []replay.SiteSum, buffers replay.Buffers) []siteJSON {
	stacks := buffers.ByStack()
	return each(sites, func(s replay.SiteSum) siteJSON {
		return siteJSON{s.Label, orNull(s.Library.String()), s.Bytes, s.Count, stackJSON{s.Place}, each(stacks[s.Site], func(s replay.SiteSum) stackSumJSON {
			return stackSumJSON{s.Bytes, s.Count, stackJSON{s.Place}}
		})}
	})
}

type tensorsJSON struct {
	Live        int64            `json:"live_bytes"`
	Count       int64            `json:"live_count"`
	Cached      int64            `json:"cached_bytes"`
	LargestFree *int64           `json:"largest_free_block_bytes"`
	Outside     *int64           `json:"outside_bytes"`
	Sites       []siteJSON       `json:"sites"`
	Others      []siteJSON       `json:"outside_sites"`
	Settings    *string          `json:"alloc_conf"`
	Retries     int64            `json:"retries"`
	Roles       map[string]int64 `json:"roles"`
	Modules     []moduleJSON     `json:"modules"`
	Holders     *holdersJSON     `json:"holders"`
	Pools       []poolJSON       `json:"pools"`
}

type poolJSON struct {
	Framework string `json:"framework"`
	Live      int64  `json:"live_bytes"`
	Cached    int64  `json:"cached_bytes"`
}

type markJSON struct {
	Name       string `json:"name"`
	Count      int64  `json:"count"`
	Peak       *int64 `json:"peak_bytes"`
	Net        int64  `json:"net_bytes"`
	TensorPeak *int64 `json:"tensor_peak_bytes"`
	NetTensors *int64 `json:"net_tensor_bytes"`
}

type failedCallJSON struct {
	Call  string `json:"call"`
	Error string `json:"error"`
	Count int64  `json:"count"`
	Site  string `json:"site"`
}

type entryJSON struct {
	PID         *int              `json:"pid"`
	Command     string            `json:"command"`
	Rank        *int64            `json:"rank"`
	Host        *string           `json:"host"`
	Device      int               `json:"device"`
	DeviceName  *string           `json:"device_name"`
	UUID        *string           `json:"uuid"`
	Seconds     float64           `json:"seconds"`
	Driver      *int64            `json:"driver_bytes"`
	Peak        *int64            `json:"peak_bytes"`
	TensorPeak  *int64            `json:"tensor_peak_bytes"`
	Spilled     int64             `json:"spilled_peak_bytes"`
	Ledger      map[string]*int64 `json:"ledger"`
	Basis       map[string]string `json:"basis"`
	Uncharged   map[string]*int64 `json:"uncharged"`
	Launches    *int64            `json:"launches"`
	Iterations  *int64            `json:"iterations"`
	Copied      map[string]*int64 `json:"copied_bytes"`
	Sites       []siteJSON        `json:"sites"`
	Tensors     *tensorsJSON      `json:"tensors"`
	Marks       []markJSON        `json:"marks"`
	FailedCalls []failedCallJSON  `json:"failed_calls"`
	Notes       []string          `json:"notes"`
}

func ledgerDocument(lines []report.Line) (document map[string]*int64) {
	if lines != nil {
		document = map[string]*int64{}
	}
	for _, l := range lines {
		document[l.Name] = l.Bytes
	}
	return document
}

// seen returns a figure that only the agent could know, or nil for a snapshot.
func seen(e report.Entry, figure int64) *int64 {
	if e.Device.Unseen() {
		return nil
	}
	return &figure
}

func entryDocument(e report.Entry, all bool) entryJSON {
	var listed replay.Buffers
	if all {
		listed = e.Buffers
	}
	d := entryJSON{
		PID: pidOrNull(e.PID), Command: e.Command, Rank: e.Rank, Host: orNull(e.Host), Device: e.Index, DeviceName: orNull(e.Device.Name), Seconds: e.Elapsed.Seconds(), Driver: e.DriverBytes,
		Ledger: ledgerDocument(e.Lines), Basis: map[string]string{"total": basis(e.Moment.Measured)}, Uncharged: map[string]*int64{},
		Spilled: e.SpilledPeakBytes, Launches: seen(e, e.Counters.Launches), Iterations: e.Iterations, Sites: siteDocuments(e.Sites, listed.Where(replay.Buffer.Charged)), Notes: words.Notes(e), UUID: orNull(e.Device.UUID),
		Copied: map[string]*int64{"to_device": seen(e, e.Counters.ToDeviceBytes), "to_host": seen(e, e.Counters.ToHostBytes), "other": seen(e, e.Counters.OtherCopyBytes)},
	}
	if e.DriverBytes != nil {
		d.Peak = &e.PeakBytes
	}
	for _, l := range e.Lines {
		d.Basis[l.Name] = basis(l.Measured)
	}
	for _, l := range e.Uncharged {
		d.Uncharged[l.Name] = l.Bytes
	}
	if t := e.Tensors; t != nil {
		d.TensorPeak = &t.PeakBytes
		d.Tensors = &tensorsJSON{
			t.LiveBytes, t.LiveCount, t.CachedBytes, t.LargestFreeBytes, seen(e, t.OutsideBytes),
			siteDocuments(t.Sites, listed.Where(replay.Buffer.IsTensor)), siteDocuments(t.Outside, nil), e.Torch.Settings, e.Torch.Retries,
			rolesDocument(&t.Roles), modulesDocument(&t.Roles), holdersDocument(t.Holders),
			each(t.Pools, func(p replay.Pool) poolJSON { return poolJSON{p.Allocator.String(), p.LiveBytes, p.CachedBytes()} }),
		}
	}
	d.Marks = each(e.Marks, func(m ledger.NamedUse) markJSON {
		document := markJSON{Name: m.Name, Count: m.Count, Net: m.NetBytes}
		if e.DriverBytes != nil {
			document.Peak = &m.PeakBytes
		}
		if e.Tensors != nil {
			document.TensorPeak, document.NetTensors = &m.TensorPeakBytes, &m.NetTensorBytes
		}
		return document
	})
	d.FailedCalls = each(e.FailedCalls, func(f report.FailedCall) failedCallJSON {
		return failedCallJSON{f.Call, f.Error, f.Count, f.Place.Label}
	})
	return d
}

// ReportJSON writes a report. With all, a site that has several stacks lists them.
func ReportJSON(out io.Writer, r *words.Report, all bool) error {
	return reportJSON(out, r, each(r.Entries, func(e report.Entry) entryJSON { return entryDocument(e, all) }))
}

// EntriesJSON encodes a report's entries, so that its run needn't be kept.
func EntriesJSON(r *report.Report, all bool) []jsontext.Value {
	return each(r.Entries, func(e report.Entry) jsontext.Value {
		text, _ := json.Marshal(entryDocument(e, all), compact) // it holds only strings, finite numbers and booleans
		return text
	})
}

// JobJSON is ReportJSON, with entries from EntriesJSON.
func JobJSON(out io.Writer, r *words.Report, entries []jsontext.Value) error {
	return reportJSON(out, r, entries)
}

func reportJSON(out io.Writer, r *words.Report, entries any) error {
	var status *int
	if r.End != nil {
		status = r.End.Status
	}
	var started *time.Time
	if !r.Info.Started.IsZero() {
		started = &r.Info.Started
	}
	return encodeTo(out, struct {
		Command   []string      `json:"command"`
		Started   *time.Time    `json:"started"`
		Status    *int          `json:"exit_status"`
		Running   bool          `json:"running"`
		Partial   bool          `json:"partial"`
		Thinned   bool          `json:"thinned"`
		At        string        `json:"at"`
		Findings  []findingJSON `json:"findings"`
		Warnings  []string      `json:"warnings"`
		Job       *jobJSON      `json:"job,omitzero"`
		Processes any           `json:"processes"`
	}{
		r.Info.Command, started, status, r.Live, r.Partial, r.Thinned, r.At, each(r.Findings, findingDocument),
		append([]string{}, r.Warnings...), jobDocument(r.Job), entries,
	})
}
