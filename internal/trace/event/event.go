// Package event decodes the agent's records. They are declared in the folder schema, from which generated.go is made.
package event

import (
	"bytes"
	"encoding/binary"
)

var le = binary.LittleEndian

// Type says what a record is about.
type Type uint8

func (k Kind) String() string {
	names := [...]string{
		"unknown", "linear", "pitched", "managed", "array", "async", "virtual", "graph", "pinned", "imported", "tensor",
		"buffer", "image", "svm", "uncommitted", "spilled",
	}
	if int(k) >= len(names) {
		k = 0
	}
	return names[k]
}

func (a Allocator) String() string {
	return map[Allocator]string{AllocatorPyTorch: "PyTorch", AllocatorJAX: "JAX", AllocatorCuPy: "CuPy"}[a]
}

// Charged reports whether the driver charges the process for such a buffer as such.
func (k Kind) Charged() bool {
	return k == Linear || k == Pitched || k == Array || k == Async || k == Virtual || k == Buffer || k == Image || k == SVM
}

const (
	// AgentFilePrefix starts the name of every build of the agent, whose own frames are no part of a stack.
	AgentFilePrefix = "gpumem-agent-"
	// Unknown is the value of a field that couldn't be read.
	Unknown = ^uint64(0)
	// HandleBit is set in a virtual-memory handle.
	HandleBit = 1 << 63
	// MaxCount is the largest size or count believed. It keeps sums far from overflow.
	MaxCount = 1 << 60

	headerBytes = 16
)

// Event is one record. It refers to the bytes that it was decoded from.
type Event struct {
	Type  Type
	Stack uint32
	// Time is CLOCK_MONOTONIC, in nanoseconds.
	Time   int64
	fields []byte
	Text   []byte
}

// Next decodes the first record into e and returns its length, or 0 if it isn't whole.
func Next(data []byte, e *Event) int {
	if len(data) < headerBytes {
		return 0
	}
	textAt, textBytes := headerBytes+8*int(data[1]), int(le.Uint16(data[2:]))
	length := textAt + (textBytes+7)&^7
	if length > len(data) {
		return 0
	}
	e.Type, e.Stack, e.Time = Type(data[0]), le.Uint32(data[4:]), int64(le.Uint64(data[8:]))
	e.fields, e.Text = data[headerBytes:textAt], data[textAt:textAt+textBytes]
	return length
}

// Whole returns the length of the whole records at the start of data.
func Whole(data []byte) (length int) {
	var e Event
	for n := Next(data, &e); n > 0; n = Next(data[length:], &e) {
		length += n
	}
	return length
}

// Append encodes a record as the agent does.
func Append(data []byte, t Type, stack uint32, time int64, text string, fields ...uint64) []byte {
	data = le.AppendUint64(le.AppendUint32(le.AppendUint16(append(data, byte(t), byte(len(fields))), uint16(len(text))), stack), uint64(time))
	for _, field := range fields {
		data = le.AppendUint64(data, field)
	}
	return append(append(data, text...), make([]byte, -len(text)&7)...)
}

// word returns a field. One that an older agent didn't write is Unknown.
func (e *Event) word(i int) uint64 {
	if 8*i >= len(e.fields) {
		return Unknown
	}
	return le.Uint64(e.fields[8*i:])
}

// count returns a field that is a size or a count, or 0 if it is unknown.
func (e *Event) count(i int) int64 {
	if n := e.word(i); n <= MaxCount {
		return int64(n)
	}
	return 0
}

// known returns a field that is a size, or nil if it is unknown.
func (e *Event) known(i int) *int64 {
	if n := e.word(i); n <= MaxCount {
		return new(int64(n))
	}
	return nil
}

func orElse[Enum ~uint8](word uint64, otherwise Enum) Enum {
	if word == Unknown {
		return otherwise
	}
	return Enum(word)
}

// impliedAPI is that of a device from the first release, where only OpenCL gave compute units.
func (f DeviceFields) impliedAPI() API {
	if f.ComputeUnits() != nil {
		return APIOpenCL
	}
	return APICUDA
}

// Frames returns a stack's native addresses and its Python frames' ids, each innermost first, in the room given.
func (f CallStackFields) Frames(room []uint64) (native, python []uint64) {
	for i := 1; 8*i < len(f.e.fields); i++ {
		room = append(room, f.e.word(i))
	}
	split := min(f.NativeFrames(), int64(len(room)))
	return room[:split], room[split:]
}

// Pair returns a text that holds two strings.
func (e *Event) Pair() (first, second string) {
	a, b, _ := bytes.Cut(e.Text, []byte{0})
	return string(a), string(b)
}
