package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/trace/event"
)

var (
	libcName   = regexp.MustCompile(`^libc(\.so\.6|-2\.\d+\.so)$`)
	loaderName = regexp.MustCompile(`^ld(-linux-x86-64\.so\.2|-2\.\d+\.so)$`)
	agentName  = regexp.MustCompile(`^` + event.AgentFilePrefix)
)

const (
	patience = 5 * time.Second
	interval = 5 * time.Millisecond
)

// target is a process whose memory is open.
type target struct {
	*Process
	memory
	libc                 *library
	dlopen, signalReturn uint64
	// loader is where glibc keeps the loader's state.
	loader, loaderBytes uint64
}

// Check returns why the agent can't be put into the process, if that is known without trying.
func (p *Process) Check() error {
	t, err := p.open()
	if err != nil {
		return err
	}
	return t.Close()
}

func (p *Process) open() (*target, error) {
	const strictSeccomp = 1
	status := p.read("status")
	switch state := wordsOf(status, "State"); {
	case len(state) == 0:
		return nil, ErrGone
	case p.status("TracerPid", 0) != 0:
		return nil, fmt.Errorf("PID %d is already tracing it with ptrace, as a debugger does", p.status("TracerPid", 0))
	case state[0] == "T":
		return nil, errors.New("it is stopped. Let it continue first")
	case p.status("Seccomp", 0) == strictSeccomp:
		return nil, errors.New("it is in seccomp's strict mode, where loading the agent would kill it")
	case slices.Contains(wordsOf(status, "x86_Thread_features"), "shstk"):
		return nil, errors.New("it has a shadow stack, so calling the agent would kill it")
	}
	file, err := os.OpenFile(p.path("mem"), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) {
		return nil, p.forbidden()
	} else if err != nil {
		return nil, ErrGone
	}
	t, mappings := &target{Process: p, memory: memory{file}}, p.mappings()
	t.libc = findLibrary(t.memory, mappings, libcName)
	t.loader, t.loaderBytes = findLibrary(t.memory, mappings, loaderName).symbol("_rtld_global")
	if t.libc != nil {
		current, _ := t.libc.symbol("dlopen")
		old, _ := t.libc.symbol("__libc_dlopen_mode") // before glibc 2.34
		t.dlopen, t.signalReturn = cmp.Or(current, old), t.libc.signalReturn()
	}
	if t.dlopen == 0 || t.signalReturn == 0 || t.loader == 0 {
		return nil, errors.Join(errors.New("it doesn't have glibc as a shared library, so it can't load the agent"), t.Close())
	}
	return t, nil
}

// Inject loads the agent, unless the process has it, and has it record to a spool. The paths are as the process sees them.
func (p *Process) Inject(ctx context.Context, agent, spool string) error {
	const lazyAndGlobal = 0x101 // libraries that are loaded later must find its __gmon_start__
	t, err := p.open()
	if err != nil {
		return err
	}
	defer func() { _ = t.Close() }()
	if p.Agent() == "" {
		if err := t.call(ctx, t.dlopen, agent, lazyAndGlobal); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(patience); ctx.Err() == nil; time.Sleep(interval) {
		loaded := findLibrary(t.memory, p.mappings(), agentName)
		ready, _ := loaded.symbol("gpumem_loaded")
		begin, _ := loaded.symbol("gpumem_attach")
		switch {
		case ready != 0 && begin != 0 && t.half(ready) == 1:
			return t.call(ctx, begin, spool, 0)
		case !p.Alive():
			return ErrGone
		case time.Now().After(deadline):
			return fmt.Errorf("it didn't load %s. If that was built here, it may need a later glibc than the process has; a release's needs only 2.28", agent)
		}
	}
	return ctx.Err()
}

// call has some thread call a function with a string and a number. It doesn't wait for the result.
func (t *target) call(ctx context.Context, function uint64, text string, number uint64) error {
	var before []wait
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(interval) {
		now := t.waits()
		for _, w := range now {
			// A wait that is over at once may be part of something else, such as a handler of fork's.
			if !slices.ContainsFunc(before, w.isAt) {
				continue
			}
			if err := t.divert(w, function, text, number); !errors.Is(err, ErrNoSafeMoment) {
				return err
			}
		}
		if !t.Alive() {
			return ErrGone
		}
		before = now
	}
	return cmp.Or(ctx.Err(), ErrNoSafeMoment)
}
