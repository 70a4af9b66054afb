package attach

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path"
	"regexp"
)

var le = binary.LittleEndian

// memory is a process's. What can't be read is zeros.
type memory struct{ *os.File }

func (m memory) bytes(address, length uint64) []byte {
	data := make([]byte, length)
	_, _ = m.ReadAt(data, int64(address))
	return data
}

func (m memory) word(address uint64) uint64 { return le.Uint64(m.bytes(address, 8)) }
func (m memory) half(address uint64) uint32 { return le.Uint32(m.bytes(address, 4)) }

// library is one that a process has loaded. It is read from memory, because its file may have been replaced, or be a container's.
type library struct {
	memory
	base, symbols, strings, hash uint64
	code                         mapping
}

// findLibrary returns the first whose file's name matches, or nil.
func findLibrary(m memory, mappings []mapping, name *regexp.Regexp) *library {
	var l *library
	for _, at := range mappings {
		if !name.MatchString(path.Base(at.path)) {
			continue
		}
		if at.offset == 0 {
			l = &library{memory: m, base: at.start}
		}
		if l != nil && at.permissions[2] == 'x' {
			l.code = at
			l.readDynamic()
			return l
		}
	}
	return nil
}

func (l *library) readDynamic() {
	const mostHeaders, mostEntries, entryBytes = 64, 256, 16
	var header elf.Header64
	_, _ = binary.Decode(l.bytes(l.base, uint64(binary.Size(header))), le, &header) // it is given enough bytes
	programs := make([]elf.Prog64, min(header.Phnum, mostHeaders))
	_, _ = binary.Decode(l.bytes(l.base+header.Phoff, uint64(binary.Size(programs))), le, programs)
	wanted := map[elf.DynTag]*uint64{elf.DT_SYMTAB: &l.symbols, elf.DT_STRTAB: &l.strings, elf.DT_GNU_HASH: &l.hash}
	for _, p := range programs {
		for at := uint64(0); elf.ProgType(p.Type) == elf.PT_DYNAMIC && at < min(p.Memsz, mostEntries*entryBytes); at += entryBytes {
			if field := wanted[elf.DynTag(l.word(l.base+p.Vaddr+at))]; field != nil {
				*field = l.word(l.base + p.Vaddr + at + 8)
				if *field < l.base { // the loader hasn't relocated it
					*field += l.base
				}
			}
		}
	}
}

// symbol returns an address and a size, or zeros.
func (l *library) symbol(name string) (address, size uint64) {
	const longestChain = 1024
	if l == nil || l.half(l.hash) == 0 {
		return 0, 0
	}
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = 33*hash + uint32(c)
	}
	bucketCount, firstSymbol, buckets := l.half(l.hash), l.half(l.hash+4), l.hash+16+8*uint64(l.half(l.hash+8))
	first := l.half(buckets + 4*uint64(hash%bucketCount))
	for i := first; first != 0 && i < first+longestChain; i++ {
		var s elf.Sym64
		_, _ = binary.Decode(l.bytes(l.symbols+uint64(i)*elf.Sym64Size, elf.Sym64Size), le, &s)
		if string(l.bytes(l.strings+uint64(s.Name), uint64(len(name)+1))) == name+"\x00" && s.Value != 0 {
			return l.base + s.Value, s.Size
		}
		if l.half(buckets+4*uint64(bucketCount+i-firstSymbol))&1 != 0 {
			break
		}
	}
	return 0, 0
}

// signalReturn finds libc's __restore_rt, which it doesn't export, by its instructions. It is 0 if there is none.
func (l *library) signalReturn() uint64 {
	const mostCodeBytes = 16 << 20
	at := bytes.Index(l.bytes(l.code.start, min(l.code.end-l.code.start, mostCodeBytes)), []byte("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"))
	if at < 0 {
		return 0
	}
	return l.code.start + uint64(at)
}
