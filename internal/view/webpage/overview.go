package webpage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/view/words"
)

// Outline is a process that the page shows only in its overview.
type Outline struct {
	PID          int
	Rank         *int64
	Host, Device string
	PeakBytes    int64
	// Unmeasured is true if the driver gave no figure, so that its peak is unknown.
	Unmeasured    bool
	CapacityBytes *int64
	Seconds       float64
	// Bytes is the highest total in each of some equal spans of its time.
	Bytes []int64
	// Summary is plain preformatted text, which is shown when its row is chosen.
	Summary string
	// Command is the gpumem command that makes its own whole page. It is shown with the summary.
	Command string
}

// overview has every process at one scale, which reaches TopBytes. Ranks run together, so they also share Time.
type overview struct {
	// Rows are in order of rank.
	Rows           []row
	Ranked         bool
	Summary        string
	TopBytes, Time int64
}

// row is a track or an outline. Time is in microseconds, and Bytes is negative where it is unknown.
type row struct {
	Name, Where              string
	PeakBytes, CapacityBytes *int64
	Time                     int64
	Bytes                    []int64
	// Failed is true if it died for want of memory.
	Failed bool
	// Track is an index, or nil for an outline, which has the rest instead.
	Track            *int
	Summary, Command string

	pid   int
	rank  *int64
	track *track
}

// rowSpans is about as many as a row has room to draw.
const rowSpans = 96

func overviewOf(tracks []*track, outlines []Outline) (o overview) {
	for i, t := range tracks {
		o.Rows = append(o.Rows, rowOfTrack(t, i))
	}
	for _, outline := range outlines {
		o.Rows = append(o.Rows, rowOfOutline(outline))
	}
	unranked := new(int64(math.MaxInt64))
	slices.SortStableFunc(o.Rows, func(a, b row) int { return cmp.Compare(*cmp.Or(a.rank, unranked), *cmp.Or(b.rank, unranked)) })
	var peaks []int64
	for _, r := range o.Rows {
		o.Ranked, o.Time = o.Ranked || r.rank != nil, max(o.Time, r.Time)
		o.TopBytes = max(o.TopBytes, slices.Max(append(r.Bytes, 0)))
		if r.PeakBytes != nil {
			peaks, o.TopBytes = append(peaks, *r.PeakBytes), max(o.TopBytes, *r.PeakBytes)
		}
	}
	o.Summary = summaryOf(peaks)
	o.includeCapacity()
	return o
}

// includeCapacity raises the scale to the largest card that wouldn't flatten the rest.
func (o *overview) includeCapacity() {
	highest := o.TopBytes
	for _, r := range o.Rows {
		if r.CapacityBytes != nil && *r.CapacityBytes < highest+highest/2 {
			o.TopBytes = max(o.TopBytes, *r.CapacityBytes)
		}
	}
}

func summaryOf(peaks []int64) string {
	if len(peaks) < 2 {
		return ""
	}
	slices.Sort(peaks)
	least, most := size.Format(peaks[0]), size.Format(peaks[len(peaks)-1])
	if least == most {
		return fmt.Sprintf("Each peaks at %s.", most)
	}
	median := (peaks[(len(peaks)-1)/2] + peaks[len(peaks)/2]) / 2
	return fmt.Sprintf("Peaks are from %s to %s, and their median is %s.", least, most, size.Format(median))
}

func rowOfTrack(t *track, index int) row {
	p := t.process
	return row{
		Name: nameOf(p.Rank, escape.Terminal(p.Command), p.PID), Where: joined(p.Host, words.Where(p.PID, t.timeline.Index, t.timeline.Device.Name)),
		PeakBytes: t.PeakBytes, CapacityBytes: t.CapacityBytes, Time: t.EndTime, Bytes: p.Envelope(t.timeline, rowSpans),
		Track: &index, pid: p.PID, rank: p.Rank, track: t,
	}
}

func rowOfOutline(o Outline) row {
	pid := ""
	if o.PID != 0 {
		pid = fmt.Sprint("PID ", o.PID)
	}
	peak := &o.PeakBytes
	if o.Unmeasured {
		peak = nil
	}
	return row{
		Name: nameOf(o.Rank, "", o.PID), Where: joined(o.Host, pid, o.Device), PeakBytes: peak, CapacityBytes: o.CapacityBytes,
		Time: int64(o.Seconds * 1e6), Bytes: highestOfEach(o.Bytes, rowSpans), Summary: o.Summary, Command: o.Command, pid: o.PID, rank: o.Rank,
	}
}

func nameOf(rank *int64, command string, pid int) string {
	switch {
	case rank != nil:
		return fmt.Sprint("Rank ", *rank)
	case command == "" && pid != 0:
		return fmt.Sprint("PID ", pid)
	}
	return command
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// highestOfEach joins spans until there are no more than some number.
func highestOfEach(bytes []int64, spans int) []int64 {
	highest := make([]int64, min(len(bytes), spans))
	for i, b := range bytes {
		at := i * len(highest) / len(bytes)
		highest[at] = max(highest[at], b)
	}
	return highest
}
