package oomlog

import (
	"regexp"
	"strconv"
	"strings"
)

// Framework is whose message it is.
type Framework int

// The frameworks. CUDA's own error has no figures.
const (
	PyTorch Framework = iota
	JAX
	CuPy
	CUDA
)

// Message is one about a lack of memory. A nil figure wasn't in it. Most are rounded to a hundredth of their unit.
type Message struct {
	Framework Framework
	Rank, GPU *int64
	// Frames are those of its traceback, outermost first.
	Frames []Frame

	RequestedBytes, TotalBytes, FreeBytes *int64
	// AllowedBytes is a limit that the program set.
	AllowedBytes *int64
	// AllocatedBytes is in use. CachedBytes is unused, as is PrivateBytes, which only private pools can use.
	AllocatedBytes, CachedBytes, PrivateBytes *int64
	// OwnBytes is all that the process held. Processes are the others, and in a container this one too.
	OwnBytes  *int64
	Processes []Process
}

// Process is one that a message lists.
type Process struct{ PID, Bytes int64 }

// Frame is one line of a traceback.
type Frame struct {
	File, Function string
	Line           int
}

// The patterns are for text with no white space, in which a wrapped line is whole again.
func pattern(text string) *regexp.Regexp {
	return regexp.MustCompile(strings.NewReplacer(" ", "", "SIZE", `(\d[\d,]*(?:\.\d+)?)([KMGTP]iB|bytes|B)`).Replace(text))
}

var (
	anchor = pattern(`(out of memory\.? Tried to allocate|would exceed allowed memory)|` +
		`(Out of memory while trying to allocate|RESOURCE_EXHAUSTED: (?:Out of memory allocating|Failed to allocate request for)|ran out of memory trying to allocate)|` +
		`(Out of memory allocating|out of memory to allocate)|(CUDA error: out of memory|CUBLAS_STATUS_ALLOC_FAILED)`)

	requested = pattern(`^SIZE|Requested: SIZE`)
	gpu       = pattern(`GPU (\d+)(?:;|has)`)
	total     = pattern(`SIZE total capacity|total capaci?ty of SIZE|Device limit: SIZE`)
	free      = pattern(`SIZE (?:is)? free|Free \(according to CUDA\): SIZE`)
	allowed   = pattern(`SIZE allowed|limit set to: SIZE|memory fraction\): SIZE`)
	allocated = pattern(`SIZE (?:already allocated|is allocated by)|Currently allocated: SIZE|allocated so far: SIZE|\(total SIZE`)
	cached    = pattern(`SIZE (?:cached|is reserved by PyTorch but)`)
	reserved  = pattern(`SIZE reserved in total`)
	private   = pattern(`SIZE allocated in private pools`)
	own       = pattern(`this process has SIZE`)
	process   = pattern(`Process (\d+) has SIZE`)
)

// bytesOf returns nil for a figure too large to be a size, which is how a limit that isn't set is written.
func bytesOf(number, unit string) *int64 {
	n, _ := strconv.ParseFloat(strings.ReplaceAll(number, ",", ""), 64) // the pattern has checked it
	n *= float64(int64(1) << (10 * (strings.IndexByte("KMGTP", unit[0]) + 1)))
	if n > 1<<60 {
		return nil
	}
	return new(int64(n))
}

func find(figure *regexp.Regexp, text string) *int64 {
	groups := figure.FindStringSubmatch(text)
	for i := 1; i+1 < len(groups); i += 2 {
		if groups[i] != "" {
			return bytesOf(groups[i], groups[i+1])
		}
	}
	return nil
}

func number(text string) *int64 {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return nil
	}
	return &n
}

// parse reads the text that follows an anchor.
func parse(framework Framework, text string) Message {
	m := Message{Framework: framework}
	if framework == CUDA {
		return m
	}
	m.RequestedBytes = find(requested, text)
	if strings.HasPrefix(text, "morethan1EB") {
		m.RequestedBytes = new(int64(1 << 60))
	}
	if framework == JAX {
		return m
	}
	m.TotalBytes, m.FreeBytes, m.AllowedBytes, m.OwnBytes = find(total, text), find(free, text), find(allowed, text), find(own, text)
	m.AllocatedBytes, m.CachedBytes, m.PrivateBytes = find(allocated, text), find(cached, text), find(private, text)
	if all := find(reserved, text); all != nil && m.AllocatedBytes != nil {
		m.CachedBytes = new(max(*all-*m.AllocatedBytes, 0))
	}
	if m.PrivateBytes != nil && m.AllocatedBytes != nil { // PyTorch counts their unused blocks as allocated
		*m.AllocatedBytes = max(*m.AllocatedBytes-*m.PrivateBytes, 0)
	}
	if found := gpu.FindStringSubmatch(text); found != nil {
		m.GPU = number(found[1])
	}
	for _, found := range process.FindAllStringSubmatch(text, -1) {
		if pid, bytes := number(found[1]), bytesOf(found[2], found[3]); pid != nil && bytes != nil {
			m.Processes = append(m.Processes, Process{*pid, *bytes})
		}
	}
	return m
}

// known counts what a message gives.
func (m *Message) known() (count int) {
	for _, figure := range []*int64{m.RequestedBytes, m.TotalBytes, m.FreeBytes, m.AllocatedBytes, m.CachedBytes} {
		if figure != nil {
			count += 100
		}
	}
	return count + min(len(m.Frames), 99)
}
