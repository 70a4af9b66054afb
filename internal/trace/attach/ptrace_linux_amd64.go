package attach

import (
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's own results for a call that it is going to restart.
const firstRestart, restartUnlessHandled, lastRestart = -512, -514, -516

func ptrace(request, thread int, address uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), address, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// divert stops a thread, and lets it go with a call to make if it is still at a safe place.
func (t *target) divert(w wait, function uint64, text string, number uint64) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked: the end of this thread frees the other, whatever has happened
		result <- t.whileStopped(w.thread, func() error { return t.setCall(w.thread, function, text, number) })
	}()
	return <-result
}

func (t *target) whileStopped(thread int, work func() error) error {
	switch err := unix.PtraceSeize(thread); {
	case errors.Is(err, unix.ESRCH):
		return ErrNoSafeMoment
	case err != nil && !t.isFree(thread):
		return ErrNoSafeMoment
	case err != nil:
		return t.forbidden()
	}
	_ = unix.PtraceInterrupt(thread) // if it has ended, the wait says so
	var info unix.Siginfo
	for deadline := time.Now().Add(patience); info.Signo == 0; time.Sleep(interval / 50) {
		// A signal that it has stopped for is left with it, or it would be lost if gpumem died now.
		err := unix.Waitid(unix.P_PID, thread, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WNOHANG|unix.WALL, nil)
		if err != nil && !errors.Is(err, unix.EINTR) || info.Signo == 0 && time.Now().After(deadline) {
			return fmt.Errorf("its thread %d didn't stop, so it was left alone", thread)
		}
	}
	if ptrace(unix.PTRACE_GETSIGINFO, thread, 0, unsafe.Pointer(&info)) != nil {
		_, _ = unix.Wait4(thread, nil, unix.WALL|unix.WNOHANG, nil) // it has ended, and its process waits for this
		return ErrNoSafeMoment
	}
	err, signal := ErrNoSafeMoment, info.Signo
	if info.Code>>8 == unix.PTRACE_EVENT_STOP {
		if unix.Signal(signal) == unix.SIGTRAP { // or else the whole process is stopping
			err = work()
		}
		signal = 0
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(thread), 0, uintptr(signal), 0, 0)
	return err
}

// isFree reports whether a thread is running, and has no tracer.
func (t *target) isFree(thread int) bool {
	status := t.read(fmt.Sprintf("task/%d/status", thread))
	state, tracer := wordsOf(status, "State"), wordsOf(status, "TracerPid")
	return len(state) > 0 && state[0] != "Z" && state[0] != "X" && len(tracer) > 0 && tracer[0] == "0"
}

// setCall changes nothing that the thread uses until its last two steps, each of which is whole by itself.
func (t *target) setCall(thread int, function uint64, text string, number uint64) error {
	const syscallBytes, directionFlag, mostExtendedBytes = 2, 1 << 10, 1 << 15
	var r unix.PtraceRegs
	if unix.PtraceGetRegs(thread, &r) != nil || int64(r.Orig_rax) < 0 {
		return ErrNoSafeMoment
	}
	if result := int64(r.Rax); result == -int64(unix.EINTR) { // it had moved on, to a call such as epoll_wait
		result = restartUnlessHandled
		r.Rax = uint64(result)
		_ = unix.PtraceSetRegs(thread, &r)
		return ErrNoSafeMoment
	} else if result > firstRestart || result < lastRestart {
		return ErrNoSafeMoment
	}
	w := wait{call: int64(r.Orig_rax), arguments: [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}, pc: r.Rip}
	end := t.stackOf(r.Rsp, r.Fs_base)
	if !t.isHarmless(w) || end == 0 || t.isInHandler(r.Rsp, end) || t.isLoading() {
		return ErrNoSafeMoment
	}
	var mask uint64
	area := make([]byte, mostExtendedBytes)
	vector := unix.Iovec{Base: &area[0], Len: mostExtendedBytes}
	if err := errors.Join(ptrace(unix.PTRACE_GETSIGMASK, thread, 8, unsafe.Pointer(&mask)), ptrace(unix.PTRACE_GETREGSET, thread, unix.NT_X86_XSTATE, unsafe.Pointer(&vector))); err != nil {
		return fmt.Errorf("this kernel doesn't give a thread's whole state, so the process was left alone: %w", err)
	}
	extended := asInFrame(area[:vector.Len])
	r.Rip, r.Rax = r.Rip-syscallBytes, r.Orig_rax
	frame, sp, textAt := signalFrame(&r, mask, extended, t.signalReturn, text)
	if extended == nil {
		return ErrNoSafeMoment
	}
	if _, err := t.WriteAt(frame, int64(sp)); err != nil {
		return ErrNoSafeMoment
	}
	r.Rip, r.Rsp, r.Rdi, r.Rsi, r.Rax, r.Orig_rax, r.Eflags = function, sp, textAt, number, 0, ^uint64(0), r.Eflags&^directionFlag
	if unix.PtraceSetRegs(thread, &r) != nil {
		return ErrNoSafeMoment
	}
	// Signals then go to other threads, or wait. Those that report a fault, and glibc's own, mustn't.
	blocked := mask | ^uint64(1<<(unix.SIGSEGV-1)|1<<(unix.SIGBUS-1)|1<<(unix.SIGSYS-1)|1<<32)
	_ = ptrace(unix.PTRACE_SETSIGMASK, thread, 8, unsafe.Pointer(&blocked))
	return nil
}
