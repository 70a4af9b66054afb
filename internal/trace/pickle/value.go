package pickle

// Value refers to one of a Data's objects. It takes four bytes, because a snapshot has tens of millions of references
// to a few thousand frames. The zero Value is None.
type Value uint32

type kind uint8

const (
	none kind = iota
	integer
	text
	list // or a tuple
	dict

	kindBits = 3
	// maxObjects is how many of one kind a Value can tell apart.
	maxObjects = 1 << (32 - kindBits)
)

func valueOf(k kind, index int) Value { return Value(index)<<kindBits | Value(k) }

func (v Value) kind() kind { return kind(v & (1<<kindBits - 1)) }

func (v Value) index() int { return int(v >> kindBits) }

func (v Value) isContainer() bool { return v.kind() >= list }

// IsList is true of a tuple too.
func (v Value) IsList() bool { return v.kind() == list }

// Data is a pickle's content. Booleans are integers, and floats are None. A method gives a zero result for a value of another type.
type Data struct {
	Root Value

	integers []int64
	texts    []string
	byText   map[string]Value
	// containers has a list's items, or a dict's keys and values in turn. heights says how deep each is nested.
	containers [][]Value
	heights    []uint8
}

// Int returns false unless the value is an integer.
func (d *Data) Int(v Value) (int64, bool) {
	if v.kind() != integer {
		return 0, false
	}
	return d.integers[v.index()], true
}

// Text returns a string.
func (d *Data) Text(v Value) string {
	if v.kind() != text {
		return ""
	}
	return d.texts[v.index()]
}

// Items returns a list's or a tuple's.
func (d *Data) Items(v Value) []Value {
	if v.kind() != list {
		return nil
	}
	return d.containers[v.index()]
}

// Get returns a dict's value for a key, or None.
func (d *Data) Get(v Value, key string) Value {
	if v.kind() != dict {
		return 0
	}
	for pairs := d.containers[v.index()]; len(pairs) >= 2; pairs = pairs[2:] {
		if d.Text(pairs[0]) == key {
			return pairs[1]
		}
	}
	return 0
}

// Containers counts the lists, tuples and dicts.
func (d *Data) Containers() int { return len(d.containers) }

// Texts lists the strings, each once.
func (d *Data) Texts() []string { return d.texts }

// Number tells a dict from every other. It is at most Containers, and 0 for what isn't a dict.
func (v Value) Number() int {
	if v.kind() != dict {
		return 0
	}
	return v.index() + 1
}
