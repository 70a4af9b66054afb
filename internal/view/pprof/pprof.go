// Package pprof writes ledgers as a heap profile, for "go tool pprof" and the tools that read its format.
package pprof

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/view/words"
)

type function struct{ name, file string }

type location struct {
	function
	line int
}

// writer numbers each string, function and location as it first meets it.
type writer struct {
	// profile is the fields that haven't yet gone to the zip.
	profile   message
	strings   map[string]int64
	functions map[function]int64
	locations map[location]int64
}

// Write returns a gzipped profile, whose bytes in use sum to the ledgers' totals.
func Write(r *words.Report, profiles []report.Profile) []byte {
	w := &writer{strings: map[string]int64{}, functions: map[function]int64{}, locations: map[location]int64{}}
	w.text("")
	for _, t := range [][2]string{{"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"}, {"uncharged_space", "bytes"}, {"inuse_space", "bytes"}} {
		w.add(profileSampleType, message{}.number(valueType, w.text(t[0])).number(valueUnit, w.text(t[1])))
	}
	w.set(profileDefaultType, w.text("inuse_space"))
	if !r.Info.Started.IsZero() {
		w.set(profileTime, r.Info.Started.UnixNano())
	}
	// A mapping that is said to have its symbols keeps pprof from looking for a binary.
	program, _, _ := strings.Cut(strings.Join(r.Info.Command, "\x00"), "\x00")
	w.add(profileMapping, message{}.number(mappingID, 1).number(mappingFile, w.text(program)).number(mappingHasFunctions, 1).number(mappingHasLines, 1))
	w.set(profileComment, w.text("GPU memory at "+r.At))
	for _, warning := range r.Warnings {
		w.set(profileComment, w.text(warning))
	}
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	for _, p := range profiles {
		for _, s := range p.Shares {
			w.sample(p, s, len(profiles) > 1)
			_, _ = zip.Write(w.profile) // a buffer can't fail
			w.profile = w.profile[:0]
		}
	}
	_, _ = zip.Write(w.profile)
	_ = zip.Close()
	return out.Bytes()
}

func (w *writer) add(field uint64, m message)   { w.profile = w.profile.bytes(field, m) }
func (w *writer) set(field uint64, value int64) { w.profile = w.profile.number(field, value) }

func (w *writer) sample(p report.Profile, s report.Share, several bool) {
	var stack []int64
	if s.Place != nil {
		for _, f := range s.Frames() {
			stack = append(stack, w.location(locationOf(f)))
		}
	}
	labels := [][2]string{{"pid", strconv.Itoa(p.PID)}, {"gpu", strconv.Itoa(p.Index)}, {"cause", s.Cause}}
	if s.Use != nil {
		stack = append(stack, w.location(location{function: function{name: "[" + s.Use.Role.Key() + "]"}}))
		labels = append(labels, [2]string{"role", s.Use.Role.Key()})
		if s.Use.Module != "" {
			labels = append(labels, [2]string{"module", s.Use.Module})
		}
	}
	stack = append(stack, w.location(location{function: function{name: "[" + s.Cause + "]"}}))
	if several {
		stack = append(stack, w.location(location{function: function{name: fmt.Sprintf("[PID %d on GPU %d]", p.PID, p.Index)}}))
	}
	sample := message{}.packed(sampleLocations, stack...).packed(sampleValues, s.Count, s.Bytes, s.LiveCount, s.UnchargedBytes, s.LiveBytes)
	for _, label := range labels {
		sample = sample.bytes(sampleLabel, message{}.number(labelKey, w.text(label[0])).number(labelText, w.text(label[1])))
	}
	w.add(profileSample, sample)
}

// locationOf puts a Python function's module in its name, because pprof would merge every "forward".
func locationOf(f callsite.Frame) location {
	name := cmp.Or(f.Function, f.String())
	if f.Python {
		name = strings.TrimSuffix(path.Base(f.File), ".py") + "." + name
	}
	return location{function{name, cmp.Or(f.File, f.Module)}, f.Line}
}

func (w *writer) location(l location) int64 {
	if w.functions[l.function] == 0 {
		w.functions[l.function] = int64(len(w.functions) + 1)
		w.add(profileFunction, message{}.number(functionID, w.functions[l.function]).number(functionName, w.text(l.name)).number(functionFile, w.text(l.file)))
	}
	if w.locations[l] == 0 {
		w.locations[l] = int64(len(w.locations) + 1)
		line := message{}.number(lineFunction, w.functions[l.function]).number(lineNumber, int64(l.line))
		w.add(profileLocation, message{}.number(locationID, w.locations[l]).number(locationMapping, 1).bytes(locationLine, line))
	}
	return w.locations[l]
}

// text cleans what it stores, because pprof prints it to a terminal as it is.
func (w *writer) text(s string) int64 {
	number, known := w.strings[s]
	if !known {
		number = int64(len(w.strings))
		w.strings[s] = number
		w.add(profileString, message(escape.Terminal(s)))
	}
	return number
}
