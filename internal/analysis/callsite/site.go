package callsite

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Frame is one level of a call stack. Any field may be unknown.
type Frame struct {
	Function, File string
	Line           int
	Module         string
	Address        uint64
	Python         bool
	// Library is true for a frame that isn't the user's own code.
	Library bool
}

// String writes a frame as in "load_index (index.cu:88)".
func (f Frame) String() string { return f.site().String() }

// Where writes a frame's file and line, or else all that is known of it.
func (f Frame) Where() string {
	if f.File == "" {
		return f.String()
	}
	return lineIn(path.Base(f.File), f.Line)
}

func isCell(file string) bool {
	number, found := strings.CutPrefix(file, cellPrefix)
	return found && strings.Trim(number, "0123456789") == ""
}

func lineIn(file string, line int) string {
	if isCell(file) {
		return fmt.Sprintf("%s, line %d", file, line)
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Site is what memory is grouped by: a line of source, or the nearest thing to one that is known.
// Stacks that a user would take for the same place have equal sites. The zero Site is a stack that wasn't recorded.
type Site struct {
	Kind SiteKind
	// File is a base name.
	Function, File string
	Line           int
	Address        uint64
	Library        Library
}

// SiteKind says which of a site's fields are set.
type SiteKind uint8

// The kinds of site.
const (
	Unrecorded  SiteKind = iota
	SourceLine           // Function, File and Line
	Symbol               // Function, and its module's File
	Offset               // Address, within a module's File if there is one
	Backward             // an operator's gradient, whose node is Function
	GradientSum          // autograd's own work
	InLibrary            // anywhere that calls Library
)

func (f Frame) site() Site {
	switch {
	case f.File != "":
		return Site{Kind: SourceLine, Function: f.Function, File: path.Base(f.File), Line: f.Line}
	case f.Function != "":
		return Site{Kind: Symbol, Function: f.Function, File: path.Base(f.Module)}
	case f.Module != "":
		return Site{Kind: Offset, File: path.Base(f.Module), Address: f.Address}
	}
	return Site{Kind: Offset, Address: f.Address}
}

// autogradSite recognises the backward pass, whose threads run no Python.
func autogradSite(f Frame) (Site, bool) {
	rest, found := strings.CutPrefix(f.Function, "torch::autograd::")
	if !found {
		return Site{}, false
	}
	node, method, _ := strings.Cut(strings.TrimPrefix(rest, "generated::"), "::")
	if method == "apply" {
		return Site{Kind: Backward, Function: node}, true
	}
	return Site{Kind: GradientSum}, strings.HasPrefix(rest, "Engine::")
}

func (s Site) String() string {
	switch s.Kind {
	case SourceLine:
		if isCell(s.File) && s.Function == "<module>" {
			return lineIn(s.File, s.Line)
		}
		return fmt.Sprintf("%s (%s)", cmp.Or(s.Function, "?"), lineIn(s.File, s.Line))
	case Symbol:
		return fmt.Sprintf("%s (%s)", s.Function, s.File)
	case Offset:
		return strings.TrimPrefix(fmt.Sprintf("%s+%#x", s.File, s.Address), "+")
	case Backward:
		return "backward pass: " + s.Function
	case GradientSum:
		return "backward pass: summing gradients"
	case InLibrary:
		return s.Library.String()
	}
	return "an unrecorded place"
}
