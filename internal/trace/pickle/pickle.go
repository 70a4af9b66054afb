// Package pickle reads Python's pickles of plain data: dicts, lists, tuples, strings and numbers, in protocols 2 to 5.
// It runs and imports nothing. The opcodes are as in CPython's pickletools.
package pickle

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The limits.
const (
	MaxBytes     = 2 << 30
	maxDepth     = 32
	maxTextBytes = 1 << 20
	// A snapshot spends over 30 bytes on each object. Data that is far denser would take memory out of proportion.
	leastObjectBytes, freeObjects = 8, 1 << 16
)

// The reasons for refusing a pickle.
var (
	ErrTruncated = errors.New("it is truncated")
	ErrTooLarge  = errors.New("it is larger than 2 GiB, unpacked")
	ErrTooDeep   = fmt.Errorf("it is nested more than %d deep", maxDepth)
	ErrTooDense  = errors.New("it holds far more objects than a snapshot of its size")
	ErrDamaged   = errors.New("it is damaged")
	ErrCode      = errors.New("it holds Python objects, such as a model's, and not plain data")
)

// Begins reports whether some bytes are a pickle's first.
func Begins(start []byte) bool {
	return len(start) >= 2 && start[0] == 0x80 && start[1] >= 2 && start[1] <= 5
}

type reader struct {
	Data
	in     *bufio.Reader
	offset int64
	err    error

	stack, memo []Value
	marks       []int
	// spare is room for small containers, which spares each an allocation.
	spare []Value
}

// Read reads one pickle.
func Read(in io.Reader) (*Data, error) {
	r := &reader{in: bufio.NewReaderSize(in, maxTextBytes), Data: Data{byText: map[string]Value{}}}
	for r.err == nil {
		r.recallMany()
		op := r.take(1)[0]
		if op == '.' && r.err == nil {
			r.Root = r.pop()
			break
		}
		r.apply(op)
	}
	if r.err != nil {
		return nil, r.err
	}
	return new(r.Data), nil
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// take returns zeros after an error. The bytes are valid until the next call.
func (r *reader) take(n int) []byte {
	data, err := r.in.Peek(n)
	r.offset += int64(n)
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		r.fail(ErrTruncated)
	case err != nil:
		r.fail(err)
	case r.offset > MaxBytes:
		r.fail(ErrTooLarge)
	default:
		_, _ = r.in.Discard(n) // they are in its buffer
		return data
	}
	return make([]byte, n)
}

func (r *reader) unsigned(bytes int) uint64 {
	var word [8]byte
	copy(word[:], r.take(bytes))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) apply(op byte) {
	switch op {
	case 'h': // BINGET
		r.recall(r.unsigned(1))
	case 'j': // LONG_BINGET
		r.recall(r.unsigned(4))
	case 0x94: // MEMOIZE
		r.remember(uint64(len(r.memo)))
	case 'q': // BINPUT
		r.remember(r.unsigned(1))
	case 'r': // LONG_BINPUT
		r.remember(r.unsigned(4))
	case 0x80: // PROTO
		r.take(1)
	case 0x95: // FRAME
		r.take(8)
	case '(': // MARK
		r.marks = append(r.marks, len(r.stack))
		if len(r.marks) > maxDepth {
			r.fail(ErrTooDeep)
		}
	default:
		r.build(op)
		objects := int64(len(r.containers) + len(r.integers) + len(r.texts))
		if objects > freeObjects+r.offset/leastObjectBytes || len(r.stack) >= maxObjects/16 {
			r.fail(ErrTooDense)
		}
	}
}

func (r *reader) build(op byte) {
	switch op {
	case 'N': // NONE
		r.push(0)
	case 'G': // BINFLOAT
		r.take(8)
		r.push(0)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		r.pushInt(int64(0x89 - op))
	case 'K': // BININT1
		r.pushInt(int64(r.unsigned(1)))
	case 'M': // BININT2
		r.pushInt(int64(r.unsigned(2)))
	case 'J': // BININT
		r.pushInt(int64(int32(r.unsigned(4))))
	case 0x8a: // LONG1
		r.pushLong(r.take(int(r.unsigned(1))))
	case 0x8c, 'C': // SHORT_BINUNICODE, SHORT_BINBYTES
		r.pushText(r.unsigned(1))
	case 'X', 'B': // BINUNICODE, BINBYTES
		r.pushText(r.unsigned(4))
	case ']', ')': // EMPTY_LIST, EMPTY_TUPLE
		r.push(r.newContainer(list))
	case '}': // EMPTY_DICT
		r.push(r.newContainer(dict))
	case 0x85, 0x86, 0x87: // TUPLE1, TUPLE2, TUPLE3
		r.pushTuple(len(r.stack) - int(op-0x84))
	case 't': // TUPLE
		r.pushTuple(r.popMark())
	case 'a': // APPEND
		r.extend(len(r.stack) - 1)
	case 's': // SETITEM
		r.extend(len(r.stack) - 2)
	case 'e', 'u': // APPENDS, SETITEMS
		r.extend(r.popMark())
	default:
		// GLOBAL, INST, OBJ, REDUCE, BUILD, PERSID, BINPERSID, NEWOBJ, EXT1 to EXT4, NEWOBJ_EX and STACK_GLOBAL
		if strings.IndexByte("cioRbPQ\x81\x82\x83\x84\x92\x93", op) >= 0 {
			r.fail(ErrCode)
		}
		r.fail(ErrDamaged)
	}
}

func (r *reader) push(v Value) { r.stack = append(r.stack, v) }

func (r *reader) pop() Value {
	if len(r.stack) == 0 {
		r.fail(ErrDamaged)
		return 0
	}
	v := r.stack[len(r.stack)-1]
	r.stack = r.stack[:len(r.stack)-1]
	return v
}

// popMark returns -1 if there is none.
func (r *reader) popMark() int {
	if len(r.marks) == 0 {
		return -1
	}
	mark := r.marks[len(r.marks)-1]
	r.marks = r.marks[:len(r.marks)-1]
	return mark
}

func (r *reader) recall(index uint64) {
	if index >= uint64(len(r.memo)) || len(r.stack) >= maxObjects/16 {
		r.fail(ErrDamaged)
		return
	}
	r.push(r.memo[index])
}

// recallMany takes a run of references straight from the buffer. They are nine tenths of a snapshot, and this halves BenchmarkPickle's time.
func (r *reader) recallMany() {
	const longest = 5
	data, _ := r.in.Peek(r.in.Buffered())
	at := 0
	for ; len(data)-at >= longest && (data[at] == 'h' || data[at] == 'j'); at += 2 {
		index := uint64(data[at+1])
		if data[at] == 'j' {
			index, at = uint64(binary.LittleEndian.Uint32(data[at+1:])), at+3
		}
		r.recall(index)
	}
	r.take(at)
}

// remember allows for a pickler that numbers from 1.
func (r *reader) remember(index uint64) {
	if index > uint64(len(r.memo))+1 || len(r.stack) == 0 || int64(index) > freeObjects+r.offset/leastObjectBytes {
		r.fail(ErrDamaged)
		return
	}
	for uint64(len(r.memo)) <= index {
		r.memo = append(r.memo, 0)
	}
	r.memo[index] = r.stack[len(r.stack)-1]
}

func (r *reader) pushInt(n int64) {
	r.push(valueOf(integer, len(r.integers)))
	r.integers = append(r.integers, n)
}

// pushLong keeps the low 64 bits, which is all that an address has.
func (r *reader) pushLong(digits []byte) {
	var word [8]byte
	if len(digits) > 0 && digits[len(digits)-1] >= 0x80 {
		binary.LittleEndian.PutUint64(word[:], ^uint64(0))
	}
	copy(word[:], digits)
	r.pushInt(int64(binary.LittleEndian.Uint64(word[:])))
}

func (r *reader) pushText(length uint64) {
	if length > maxTextBytes {
		r.fail(errors.New("it holds a string of over 1 MiB"))
		return
	}
	data := r.take(int(length))
	v, known := r.byText[string(data)]
	if !known {
		v = valueOf(text, len(r.texts))
		r.texts = append(r.texts, string(data))
		r.byText[r.Text(v)] = v
	}
	r.push(v)
}

func (r *reader) newContainer(k kind) Value {
	r.containers, r.heights = append(r.containers, nil), append(r.heights, 1)
	return valueOf(k, len(r.containers)-1)
}

func (r *reader) pushTuple(from int) {
	if from < 0 || from > len(r.stack) {
		r.fail(ErrDamaged)
		return
	}
	tuple := r.newContainer(list)
	r.fill(tuple, r.stack[from:])
	r.stack = append(r.stack[:from], tuple)
}

// extend moves the top of the stack into the container below it.
func (r *reader) extend(from int) {
	if from < 1 || from > len(r.stack) || !r.stack[from-1].isContainer() {
		r.fail(ErrDamaged)
		return
	}
	r.fill(r.stack[from-1], r.stack[from:])
	r.stack = r.stack[:from]
}

func (r *reader) fill(container Value, items []Value) {
	const spareItems = 1 << 16
	at := container.index()
	for _, item := range items {
		if item.isContainer() {
			r.heights[at] = max(r.heights[at], min(r.heights[item.index()], maxDepth)+1)
		}
	}
	if r.heights[at] > maxDepth {
		r.fail(ErrTooDeep)
	}
	if r.containers[at] == nil && len(items) < spareItems/16 {
		if len(r.spare) < len(items) {
			r.spare = make([]Value, spareItems)
		}
		r.containers[at], r.spare = r.spare[:0:len(items)], r.spare[len(items):]
	}
	r.containers[at] = append(r.containers[at], items...)
}
