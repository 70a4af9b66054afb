// Package oomlog finds frameworks' messages about a lack of GPU memory in a log, as people paste one.
package oomlog

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxMessages is how many different ones are kept. Reading stops there.
	MaxMessages = 4096
	// Only this much round a sign is parsed, which is what makes a long log quick.
	bytesBefore, bytesAfter = 256 << 10, 16 << 10
	blockBytes              = 4 << 20
)

// Every message has at least two of these, so that one is left however it is wrapped.
var signs = []string{"ut of mem", "ried to", "OutOfMem", "would exceed", "RESOURCE_EXH", "trying to alloc", "CUDA error", "ALLOC_FAILED", "CUBLAS_STATUS", "so far:"}

func hasSign(text string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}

// Read returns a log's messages in order, each once.
func Read(log io.Reader) ([]Message, error) {
	log = transform.NewReader(log, unicode.BOMOverride(transform.Nop))
	found := &collection{at: map[identity]int{}}
	block := make([]byte, 0, blockBytes)
	for len(found.messages) < MaxMessages {
		n, err := io.ReadFull(log, block[len(block):cap(block)])
		block = block[:len(block)+n]
		for _, m := range messagesIn(string(roundSigns(block))) {
			found.add(m)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		block = block[:copy(block, block[len(block)-bytesBefore-bytesAfter:])]
	}
	// CUDA's own error often follows a framework's, and says less.
	if slices.ContainsFunc(found.messages, func(m Message) bool { return m.Framework != CUDA }) {
		return slices.DeleteFunc(found.messages, func(m Message) bool { return m.Framework == CUDA }), nil
	}
	return found.messages, nil
}

// roundSigns returns the part of a block that may hold messages and their tracebacks.
func roundSigns(block []byte) []byte {
	first, last := len(block), -1
	for _, sign := range signs {
		if at := bytes.Index(block, []byte(sign)); at >= 0 {
			first, last = min(first, at), max(last, bytes.LastIndex(block, []byte(sign)))
		}
	}
	if last < 0 {
		return nil
	}
	return block[max(first-bytesBefore, 0):min(last+bytesAfter, len(block))]
}

// identity is what a message's repeats share, as does a copy that was cut short.
type identity struct {
	framework       Framework
	rank, requested int64
}

type collection struct {
	messages []Message
	at       map[identity]int
}

// add keeps the fullest of a message's copies.
func (c *collection) add(m Message) {
	if m.Framework != CUDA && m.RequestedBytes == nil {
		return
	}
	id := identity{m.Framework, *cmp.Or(m.Rank, new(int64(-1))), *cmp.Or(m.RequestedBytes, new(int64))}
	at, seen := c.at[id]
	switch {
	case !seen:
		c.at[id], c.messages = len(c.messages), append(c.messages, m)
	case m.known() > c.messages[at].known():
		c.messages[at] = m
	}
}
