package oomlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// A log that has been through JSON or repr has its escapes spelled out.
	unescaped = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\x1b`, "\x1b", `\u001b`, "\x1b", `\033`, "\x1b", "\r\n", "\n", "\r", "\n", "\x00", "")
	colour    = regexp.MustCompile(`(?:\x1b|\x{241b}|\x{fffd}|\^\[)\[[\d;?]*[A-Za-z]`)
	// prefix is one of the things that launchers, loggers, mail and terminals put before each line.
	prefix = regexp.MustCompile(`^[\s\x{a0}]*(?:[>#|│┃*]+|//|-\s|E\s|\d+:\s|\[[^\]]*\](?:<std\w+>)?:?|\([^)]*pid=[^)]*\)|[\w.-]+\s+\|\s|` +
		`(?:\d+[-/]\d+(?:[-/]\d+)?[T ])?\d+:\d\d:\d\d[.,\d]*(?:Z|[+-]\d\d:?\d\d)?:?|(?:ERROR|WARNING|INFO|CRITICAL)\b:?|std(?:err|out) [FP]\s|[a-z][\w.-]*\d:\s)`)
	rankPrefix = regexp.MustCompile(`(?i)^\s*(?:\[(?:rank|default)\s*(\d+)\]|\[\d+,(\d+)\]|\[(\d+)\]|(\d+):\s)`)
	frameLine  = regexp.MustCompile(`^File "([^"]+)", line (\d+), in (\S+)`)
)

// bare returns a line without its prefixes, and the rank that they give, or -1. A program's own prefix follows
// its launcher's, and is the better one.
func bare(line string) (text string, rank int64) {
	rank = -1
	for text = line; ; {
		found := prefix.FindString(text)
		if found == "" {
			return strings.Trim(text, " \t│┃|\u00a0"), rank
		}
		if groups := rankPrefix.FindStringSubmatch(found); groups != nil {
			if given := number(strings.Join(groups[1:], "")); given != nil {
				rank = *given
			}
		}
		text = text[len(found):]
	}
}

// voice is what one rank wrote, with no white space.
type voice struct {
	rank int64
	text []byte
	// frames has those of its tracebacks, each with the length of the text before it. One with no file starts a traceback.
	frames []placedFrame
}

type placedFrame struct {
	Frame
	at int
}

func (v *voice) add(line string) {
	if groups := frameLine.FindStringSubmatch(line); groups != nil {
		number, _ := strconv.Atoi(groups[2])
		v.frames = append(v.frames, placedFrame{Frame{groups[1], groups[3], number}, len(v.text)})
	} else if strings.HasPrefix(line, "Traceback (most") {
		v.frames = append(v.frames, placedFrame{at: len(v.text)})
	}
	for word := range strings.FieldsSeq(line) {
		v.text = append(v.text, word...)
	}
}

// traceback takes the frames before a point in the text.
func (v *voice) traceback(before int) (frames []Frame) {
	for ; len(v.frames) > 0 && v.frames[0].at <= before; v.frames = v.frames[1:] {
		frames = append(frames, v.frames[0].Frame)
		if v.frames[0].File == "" {
			frames = nil
		}
	}
	return frames
}

// messages parses each as far as the next.
func (v *voice) messages() (all []Message) {
	const mostBytes = 4000
	anchors := anchor.FindAllSubmatchIndex(v.text, -1)
	for i, found := range anchors {
		end := min(found[1]+mostBytes, len(v.text))
		if i+1 < len(anchors) {
			end = min(end, anchors[i+1][0])
		}
		framework := PyTorch
		for found[2+2*framework] < 0 {
			framework++
		}
		m := parse(framework, string(v.text[found[1]:end]))
		m.Frames = v.traceback(found[0])
		if v.rank >= 0 {
			m.Rank = new(v.rank)
		}
		all = append(all, m)
	}
	return all
}

// messagesIn gives each rank its own lines, since several may write at once. A line with no rank goes on from the last.
func messagesIn(text string) (all []Message) {
	current := &voice{rank: -1}
	voices, byRank := []*voice{current}, map[int64]*voice{}
	for line := range strings.Lines(colour.ReplaceAllString(unescaped.Replace(text), "")) {
		line, rank := bare(strings.TrimRight(line, "\n"))
		if rank >= 0 && byRank[rank] == nil {
			byRank[rank] = &voice{rank: rank}
		}
		if rank >= 0 {
			current = byRank[rank]
		}
		// Ranks are listed in the order in which they ran out.
		if current.rank >= 0 && hasSign(line) && !slices.Contains(voices, current) {
			voices = append(voices, current)
		}
		current.add(line)
	}
	for _, v := range voices {
		all = append(all, v.messages()...)
	}
	return all
}
