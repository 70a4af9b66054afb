// Package attach gets the agent into a process that is already running.
//
// One of the process's threads is stopped while it waits, and is given a signal frame whose handler is dlopen.
// It returns from that as from any signal, with no more help. So gpumem may die at any point.
package attach

import "errors"

// The reasons that a process can't be attached to. Errors that have more to say match these.
var (
	ErrUnsupported  = errors.New(`attaching needs Linux on x86-64. In Python, "with gpumem.trace():" works on Linux arm64 too`)
	ErrGone         = errors.New("the process has ended")
	ErrNoSafeMoment = errors.New("none of its threads waited at a safe place, so it was left alone. Try again")
)

// Forbidden is the error for a process that this one may not trace.
type Forbidden struct {
	// YamaScope is kernel.yama.ptrace_scope, or 0.
	YamaScope int
	// OtherUser is true if it isn't this user's, Capable if gpumem has CAP_SYS_PTRACE, and Contained if gpumem is in a container.
	OtherUser, Capable, Contained bool
}

func (f Forbidden) Error() string {
	const otherwise = ` Or, with no privilege, start it under "gpumem trace --", or use "with gpumem.trace():" in its Python`
	switch {
	case f.YamaScope >= 3:
		return "Yama forbids ptrace until the next boot: kernel.yama.ptrace_scope is 3." + otherwise
	case f.Contained && !f.Capable:
		return `ptrace is forbidden, because this container lacks CAP_SYS_PTRACE. Attach from the host, or start the container with "--cap-add SYS_PTRACE".` + otherwise
	case f.OtherUser && !f.Capable:
		return "it is another user's, so ptrace is forbidden. Run gpumem as that user, or with sudo." + otherwise
	case f.YamaScope > 0 && !f.Capable:
		return `Yama forbids ptrace, through kernel.yama.ptrace_scope. Run gpumem with sudo, or set that to 0 with sysctl.` + otherwise
	}
	return "ptrace is forbidden, as by seccomp, AppArmor or SELinux, or for a program that is setuid or has made itself undumpable. Try sudo." + otherwise
}
