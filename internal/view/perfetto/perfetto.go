// Package perfetto writes a run in the Trace Event Format, which Perfetto and chrome://tracing read.
package perfetto

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

// Limits keep a trace to what a browser opens quickly.
var Limits = history.Limits{Spans: 1 << 16, Buffers: 300_000, Marks: 200_000}

type args = map[string]any

// traceEvent's times are microseconds.
type traceEvent struct {
	Phase    string   `json:"ph"`
	Name     string   `json:"name"`
	Category string   `json:"cat,omitempty"`
	PID      int      `json:"pid"`
	Thread   int      `json:"tid"`
	Time     float64  `json:"ts"`
	Duration *float64 `json:"dur,omitempty"`
	Scope    string   `json:"s,omitempty"`
	Args     any      `json:"args,omitempty"`
}

type writer struct {
	bytes.Buffer
	// start is the trace's, and pid the one being written.
	start     int64
	pid       int
	separator string
	// threads counts the rows made so far. Their numbers are the trace's own.
	threads int
}

// Write returns a trace with a counter for each cause and role, a slice for each range, and an instant for each mark, landmark and failure.
func Write(r *words.Report, processes []timeline.Process) []byte {
	var start int64
	for i, c := range processes {
		if i == 0 || c.Start < start {
			start = c.Start
		}
	}
	return Join(r, NewPart(r, processes, start, 0))
}

// Part is the events of one capture.
type Part struct {
	events []byte
	notes  []string
}

// NewPart counts time from a reading of the capture's own clock. Each part of a trace must have its own number.
func NewPart(r *words.Report, processes []timeline.Process, start int64, number int) Part {
	const threadsOfPart, firstRank = 1 << 10, 1 << 22
	w, notes := &writer{start: start, threads: number * threadsOfPart}, []string{}
	for _, c := range processes {
		w.pid = c.PID
		name, who := c.Command, words.Who(c.PID, c.Rank)
		if c.Rank != nil {
			name = fmt.Sprintf("%s on %s: %s", who, c.Host, name)
			if slices.IndexFunc(processes, func(other timeline.Process) bool {
				return other.Rank != nil && *other.Rank == *c.Rank && other.Start < c.Start
			}) < 0 {
				w.pid = firstRank + int(*c.Rank) // hosts have the same PIDs
			}
			w.event(traceEvent{Phase: "M", Name: "process_sort_index", Args: args{"sort_index": *c.Rank}})
		}
		w.event(traceEvent{Phase: "M", Name: "process_name", Args: args{"name": name}})
		w.moments(r, c)
		w.marks(c.Marks)
		if c.OmittedMarks > 0 {
			notes = append(notes, fmt.Sprintf("The briefest %s of %s are left out.", size.Plural(c.OmittedMarks, "mark"), who))
		}
		for _, t := range c.Timelines {
			w.counters(t)
			if t.Sampled {
				notes = append(notes, fmt.Sprintf("The counters of %s on GPU %d hold %s of %s.", who, t.Index, size.Count(int64(len(t.Samples))), size.Plural(t.States, "state")))
			}
		}
	}
	return Part{w.Bytes(), notes}
}

// Join returns the trace of a job.
func Join(r *words.Report, parts ...Part) []byte {
	const mostNotes = 32
	w, notes := &writer{}, slices.Clone(r.Warnings)
	w.WriteString(`{"traceEvents":[`)
	for _, part := range parts {
		if len(part.events) > 0 {
			w.WriteString(w.separator)
			w.Write(part.events)
			w.separator = ","
		}
		if len(notes) < mostNotes {
			notes = append(notes, part.notes...)
		}
	}
	w.WriteString("\n],\"otherData\":")
	w.value(args{"command": strings.Join(r.Info.Command, " "), "notes": strings.Join(notes, " ")})
	w.WriteString("}\n")
	return w.Bytes()
}

func (w *writer) value(v any) {
	text, _ := json.Marshal(v) // it holds only strings and finite numbers
	w.Write(text)
}

func (w *writer) event(e traceEvent) {
	w.WriteString(w.separator + "\n")
	w.separator, e.PID = ",", w.pid
	w.value(e)
}

func (w *writer) micros(nanos int64) float64 { return float64(max(nanos-w.start, 0)) / 1000 }

// thread adds a row. Viewers take threads for the system's own, so the numbers are beyond any real one.
func (w *writer) thread(name string) int {
	const firstThread = 1 << 23
	w.threads++
	w.event(traceEvent{Phase: "M", Name: "thread_name", Thread: firstThread + w.threads, Args: args{"name": name}})
	return firstThread + w.threads
}

func (w *writer) counters(t *timeline.Timeline) {
	var totals, managed []int64
	for _, s := range t.Samples {
		totals, managed = append(totals, s.Total()), append(managed, s.ManagedBytes)
	}
	if t.DriverBytes == nil {
		totals = nil
	}
	for _, series := range slices.Concat([]timeline.Series{{Name: "total", Bytes: totals}}, t.Series, []timeline.Series{{Name: "managed", Bytes: managed}}) {
		w.counter(t, series, false)
	}
	if t.Tensors != nil {
		lives, _ := t.Lives()
		for _, series := range t.Roles(lives) {
			series.Name = "tensors: " + series.Name
			w.counter(t, series, true)
		}
	}
}

func (w *writer) counter(t *timeline.Timeline, series timeline.Series, listedOnly bool) {
	if !slices.ContainsFunc(series.Bytes, func(n int64) bool { return n != 0 }) {
		return
	}
	name, written := fmt.Sprintf("GPU %d %s", t.Index, series.Name), -1
	// Landmarks from before the thinning would be joined by levels that never were.
	for i := min(t.Thinned, len(t.Samples)-1); i < len(t.Samples); i++ {
		if listedOnly && !t.Samples[i].Listed {
			continue
		}
		if written < 0 || i == len(t.Samples)-1 || series.Bytes[i] != series.Bytes[written] {
			w.event(traceEvent{Phase: "C", Name: name, Time: w.micros(t.Samples[i].Time), Args: struct {
				Bytes int64 `json:"bytes"`
			}{series.Bytes[i]}})
			written = i
		}
	}
}

func (w *writer) moments(r *words.Report, c timeline.Process) {
	thread := w.thread("peaks and failures")
	instant := func(name, category string, nanos int64, details args) {
		w.event(traceEvent{Phase: "i", Scope: "t", Name: name, Category: category, Thread: thread, Time: w.micros(nanos), Args: details})
	}
	for _, t := range c.Timelines {
		for _, l := range t.Landmarks {
			switch s := t.Samples[l.Sample]; l.At {
			case replay.AtPeak:
				instant(fmt.Sprint("peak on GPU ", t.Index), "peak", s.Time, args{"bytes": t.DriverBytes})
			case replay.AtTensors:
				instant(fmt.Sprint("tensors' peak on GPU ", t.Index), "peak", s.Time, args{"bytes": s.TensorBytes})
			}
		}
	}
	for _, f := range c.Failures {
		details := args{"call": f.Call, "site": f.Place.Label, "count": f.Count, "requested_bytes": f.RequestedBytes, "free_bytes": f.FreeBytes}
		for _, finding := range r.Findings {
			if finding.PID == c.PID && finding.Seq == f.Moment.Seq {
				details["finding"] = finding.Paragraph()
			}
		}
		instant(f.Error, "failure", f.Moment.Time, details)
	}
}

// marks puts each range on the first row where it nests. Viewers drop those that only overlap, as different threads' may.
func (w *writer) marks(marks []history.Mark) {
	type row struct {
		thread int
		ends   []int64
	}
	var rows []*row
	for _, m := range marks {
		at := slices.IndexFunc(rows, func(r *row) bool {
			r.ends = slices.DeleteFunc(r.ends, func(end int64) bool { return end <= m.Time })
			return len(r.ends) == 0 || m.End <= r.ends[len(r.ends)-1]
		})
		if at < 0 {
			at, rows = len(rows), append(rows, &row{thread: w.thread("marks")})
		}
		e := traceEvent{Phase: "i", Scope: "t", Name: m.Name, Category: "mark", Thread: rows[at].thread, Time: w.micros(m.Time)}
		if !m.Point {
			e.Phase, e.Scope, e.Duration = "X", "", new(float64(m.End-m.Time)/1000)
			rows[at].ends = append(rows[at].ends, m.End)
		}
		w.event(e)
	}
}
