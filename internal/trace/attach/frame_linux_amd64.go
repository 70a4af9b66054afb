package attach

import "golang.org/x/sys/unix"

// The kernel's struct rt_sigframe is a return address, a ucontext and a siginfo.
const (
	frameBytes      = 440
	altStackFlagsAt = 32
	// contextFlags say that it has XSAVE's state, and a stack segment to restore.
	contextFlags = 7
	// keepAltStack is no valid setting, so the kernel leaves the thread's own as it is.
	keepAltStack = 0x7f00
	redZoneBytes = 128
)

// signalFrame returns what to write at a new stack pointer, so that the return of a function that is called there
// restores some registers, a mask and an XSAVE area. The text goes above the frame.
func signalFrame(r *unix.PtraceRegs, mask uint64, extended []byte, returnAddress uint64, text string) (frame []byte, sp, textAt uint64) {
	textAt = r.Rsp - redZoneBytes - uint64(len(text)+1)
	extendedAt := (textAt - uint64(len(extended))) &^ 63
	sp = (extendedAt-frameBytes)&^15 - 8
	for _, word := range []uint64{
		returnAddress, contextFlags, 0, 0, keepAltStack, 0,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15, r.Rdi, r.Rsi, r.Rbp, r.Rbx, r.Rdx, r.Rax, r.Rcx, r.Rsp, r.Rip, r.Eflags,
		r.Cs | r.Ss<<48, 0, 0, 0, 0, extendedAt, 0, 0, 0, 0, 0, 0, 0, 0, mask,
	} {
		frame = le.AppendUint64(frame, word)
	}
	frame = append(frame, make([]byte, r.Rsp-redZoneBytes-sp-uint64(len(frame)))...)
	copy(frame[extendedAt-sp:], extended)
	copy(frame[textAt-sp:], text)
	return frame, sp, textAt
}

// asInFrame turns ptrace's XSAVE area into a signal's. It is nil if the thread has AMX's tiles in use, which
// make frames of another size.
func asInFrame(area []byte) []byte {
	const softwareAt, headerAt, tilesAt, tiles, magic, endMagic = 464, 512, 2816, 1 << 18, 0x46505853, 0x46505845
	if len(area) < headerAt+64 || le.Uint64(area[headerAt:])&tiles != 0 {
		return nil
	}
	area = area[:min(len(area), tilesAt)]
	features, size := le.Uint64(area[softwareAt:])&^tiles, uint32(len(area))
	clear(area[softwareAt:headerAt])
	copy(area[softwareAt:], le.AppendUint32(le.AppendUint64(le.AppendUint32(le.AppendUint32(nil, magic), size+4), features), size))
	return le.AppendUint32(area, endMagic)
}
