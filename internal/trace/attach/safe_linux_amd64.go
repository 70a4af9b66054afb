package attach

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// wait is a thread that is blocked in a system call.
type wait struct {
	thread    int
	call      int64
	arguments [6]uint64
	sp, pc    uint64
	// cost is higher for a thread that the program would miss more.
	cost int
}

func (w wait) isAt(other wait) bool {
	return w.thread == other.thread && w.sp == other.sp && w.pc == other.pc
}

func (t *target) threads() (ids []int) {
	entries, _ := os.ReadDir(t.path("task")) // one that has ended has none
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		ids = append(ids, id)
	}
	return ids
}

// waits lists those that look safe, best first. It stops no thread.
func (t *target) waits() (all []wait) {
	for _, id := range t.threads() {
		task := "task/" + strconv.Itoa(id)
		fields := strings.Fields(t.read(task + "/syscall"))
		if len(fields) != 9 {
			continue // it is running
		}
		w := wait{thread: id, sp: hex(fields[7]), pc: hex(fields[8])}
		w.call, _ = strconv.ParseInt(fields[0], 10, 64)
		for i := range w.arguments {
			w.arguments[i] = hex(fields[1+i])
		}
		if id == t.PID { // which takes the signals
			w.cost = 2
		} else if strings.HasPrefix(t.read(task+"/comm"), "cuda") { // the driver's
			w.cost = 1
		}
		if t.isHarmless(w) && !strings.HasPrefix(t.read(task+"/comm"), "gpumem") {
			all = append(all, w)
		}
	}
	slices.SortStableFunc(all, func(a, b wait) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

// isHarmless reports whether a call is one that malloc never makes, and that can be begun again.
// A relative timeout then starts afresh, so it must be short. A plain futex may be a lock of libc's.
func (t *target) isHarmless(w wait) bool {
	const waitBitset, futexFlags, second = 9, 128 | 256, 1000
	a := w.arguments
	isShort := func(request, remainder uint64) bool { return request == remainder || t.word(request) == 0 }
	if !t.libc.code.holds(w.pc) {
		return false
	}
	switch w.call {
	case unix.SYS_FUTEX:
		return a[1]&^futexFlags == waitBitset
	case unix.SYS_POLL:
		return int32(a[2]) <= second
	case unix.SYS_PPOLL:
		return a[3] == 0 // it has no mask of its own
	case unix.SYS_PSELECT6:
		return a[5] == 0 || t.word(a[5]) == 0
	case unix.SYS_NANOSLEEP:
		return isShort(a[0], a[1])
	case unix.SYS_CLOCK_NANOSLEEP:
		return a[1]&unix.TIMER_ABSTIME != 0 || isShort(a[2], a[3])
	}
	return slices.Contains([]int64{unix.SYS_SELECT, unix.SYS_READ, unix.SYS_WAIT4, unix.SYS_ACCEPT, unix.SYS_ACCEPT4}, w.call)
}

// stackOf returns the end of a thread's stack, or 0 if it is on some other, such as a coroutine's, or has little room.
func (t *target) stackOf(sp, threadPointer uint64) uint64 {
	const room = 96 << 10
	for _, m := range t.mappings() {
		switch {
		case !m.holds(sp) || sp-m.start < room:
		case m.path == "[stack]":
			return m.end
		case m.holds(threadPointer) && threadPointer > sp && m.path != "[heap]": // glibc keeps it at the top
			return threadPointer
		}
	}
	return 0
}

// isInHandler looks for a signal's frame, which may have interrupted anything.
func (t *target) isInHandler(sp, end uint64) bool {
	const deepest = 8 << 20
	stack := t.bytes(sp&^7, min(end-sp, deepest))
	for ; len(stack) >= frameBytes; stack = stack[8:] {
		if le.Uint64(stack) == t.signalReturn && le.Uint64(stack[8:])|contextFlags == contextFlags && le.Uint32(stack[altStackFlagsAt:]) != keepAltStack {
			return true
		}
	}
	return false
}

// isLoading reports whether any thread holds one of the loader's locks, which are its state's recursive mutexes.
func (t *target) isLoading() bool {
	const mutexBytes, recursive, largest = 40, 1, 1 << 16
	for state := t.bytes(t.loader, min(t.loaderBytes, largest)); len(state) >= mutexBytes; state = state[8:] {
		lock, count, owner, users, kind := le.Uint32(state), le.Uint32(state[4:]), le.Uint32(state[8:]), le.Uint32(state[12:]), le.Uint32(state[16:])
		if (lock == 1 || lock == 2) && count > 0 && count < 256 && owner != 0 && users == 1 && kind == recursive {
			return true
		}
	}
	return false
}
