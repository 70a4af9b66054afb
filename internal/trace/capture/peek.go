package capture

import (
	"bufio"
	"io"
	"math"
	"os"
)

// ReadInfo reads only the start of a capture file.
func ReadInfo(path string) (Info, error) {
	c, err := peek(path, ChunkInfo)
	return c.Info, err
}

// ReadEnd passes over a capture file's events. It returns nil if the file has no end.
func ReadEnd(path string) *End {
	c, _ := peek(path, ChunkEnd) // damage hides the end
	return c.End
}

// peek applies the first chunk of one kind.
func peek(path string, kind ChunkKind) (*Capture, error) {
	c := &Capture{}
	file, err := os.Open(path)
	if err != nil {
		return c, err
	}
	defer func() { _ = file.Close() }()
	if err := ReadHeader(file); err != nil {
		return c, err
	}
	var header [chunkHeaderBytes]byte
	for at := int64(HeaderBytes); ; at += chunkHeaderBytes + int64(le.Uint32(header[12:])) {
		if _, err := file.ReadAt(header[:], at); err != nil {
			return c, err
		}
		if ChunkKind(le.Uint32(header[4:])) != kind {
			continue
		}
		k, _, err := readChunk(bufio.NewReader(io.NewSectionReader(file, at, math.MaxUint32)), nil)
		if err != nil {
			return c, err
		}
		return c, c.Apply(k)
	}
}
