// Package size reads and writes byte counts for people.
package size

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Binary units.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// Format writes n in binary units: 512 B, 1.5 KiB, 414 MiB, 2.69 GiB.
func Format(n int64) string {
	magnitude := float64(max(n, -n))
	small := func(unit int64, name string) string {
		digits := 0
		if magnitude < 10*float64(unit) {
			digits = 1
		}
		return strings.TrimSuffix(strconv.FormatFloat(float64(n)/float64(unit), 'f', digits, 64), ".0") + " " + name
	}
	// A count that would round up to 1024 of a unit is written in the next.
	reaches := func(unit int64) bool { return magnitude >= float64(unit)*1023.5/1024 }
	switch {
	case reaches(TiB):
		return fmt.Sprintf("%.2f TiB", float64(n)/float64(TiB))
	case reaches(GiB):
		return fmt.Sprintf("%.2f GiB", float64(n)/float64(GiB))
	case reaches(MiB):
		return small(MiB, "MiB")
	case reaches(KiB):
		return small(KiB, "KiB")
	}
	return fmt.Sprintf("%d B", n)
}

// Count writes n with thousands separators: 11,712.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural writes a count with its noun: 1 process, 2 processes.
func Plural[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"), strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Ceil rounds a size of some MiB up, to one that Format writes as it is.
func Ceil(n int64) int64 {
	unit, steps := MiB, 1.0
	switch {
	case n > 1023*GiB:
		unit, steps = TiB, 100
	case n > 1023*MiB:
		unit, steps = GiB, 100
	}
	return int64(math.Ceil(math.Ceil(float64(n)/float64(unit)*steps) / steps * float64(unit)))
}
