package snapshottest

import (
	"encoding/binary"
	"maps"
	"slices"
)

// Dict is Python's.
type Dict = map[string]any

// Pickle writes dicts, lists, strings and integers in protocol 2, as PyTorch's own pickler does.
func Pickle(value any) []byte { return append(appendValue([]byte{0x80, 2}, value), '.') }

func appendValue(data []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return append(binary.LittleEndian.AppendUint32(append(data, 'X'), uint32(len(v))), v...)
	case int64:
		return binary.LittleEndian.AppendUint64(append(data, 0x8a, 8), uint64(v))
	case int:
		return appendValue(data, int64(v))
	case []any:
		data = append(data, ']', '(')
		for _, item := range v {
			data = appendValue(data, item)
		}
		return append(data, 'e')
	case Dict:
		data = append(data, '}', '(')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			data = appendValue(appendValue(data, key), v[key])
		}
		return append(data, 'u')
	}
	return append(data, 'N')
}
