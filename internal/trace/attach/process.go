package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/sys/host"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Process is a running one.
type Process struct {
	// OwnPID is the number that it has for itself, which differs in a container.
	PID, OwnPID int
	Command     []string
	user, group int
	startTicks  int64
}

// Find looks a process up. Given one of its threads, it returns the process.
func Find(pid int) (*Process, error) {
	p := &Process{PID: pid}
	p.PID = p.status("Tgid", 0)
	stat, err := host.At("").Stat(p.PID)
	if errors.Is(err, fs.ErrPermission) {
		return nil, p.forbidden()
	} else if err != nil {
		return nil, fmt.Errorf("there is no process %d", pid)
	}
	const fileSystemID = 3
	p.OwnPID, p.user, p.group, p.startTicks = max(p.status("NSpid", -1), 0), p.status("Uid", fileSystemID), p.status("Gid", fileSystemID), stat.StartTicks
	p.Command = strings.Split(strings.TrimRight(p.read("cmdline"), "\x00"), "\x00")
	return p, nil
}

func (p *Process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

// read returns "" for a file that can't be read.
func (p *Process) read(name string) string {
	text, _ := os.ReadFile(p.path(name))
	return string(text)
}

func wordsOf(status, key string) []string {
	_, rest, _ := strings.Cut(status, "\n"+key+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// status returns one of the numbers on a line of its status, or with a position of -1 the last. It is 0 if there is none.
func (p *Process) status(key string, position int) int {
	words := wordsOf(p.read("status"), key)
	if position < 0 {
		position += len(words)
	}
	if position < 0 || position >= len(words) {
		return 0
	}
	number, _ := strconv.Atoi(words[position])
	return number
}

// Alive reports whether it is still running.
func (p *Process) Alive() bool {
	stat, err := host.At("").Stat(p.PID)
	return err == nil && stat.StartTicks == p.startTicks
}

func (p *Process) forbidden() Forbidden {
	const ptraceCapability = 19
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // a kernel without Yama has none
	self := Process{PID: os.Getpid()}
	capabilities, _ := strconv.ParseUint(strings.Join(wordsOf(self.read("status"), "CapEff"), ""), 16, 64)
	f := Forbidden{OtherUser: p.user != os.Geteuid(), Capable: capabilities>>ptraceCapability&1 != 0, Contained: host.At("").Contained()}
	f.YamaScope, _ = strconv.Atoi(strings.TrimSpace(string(scope)))
	return f
}

// mapping is a line of its maps.
type mapping struct {
	start, end, offset uint64
	permissions, path  string
}

func (m mapping) holds(address uint64) bool { return address >= m.start && address < m.end }

func (p *Process) mappings() (all []mapping) {
	for line := range strings.Lines(p.read("maps")) {
		const pathAt = 5
		fields := strings.SplitN(line, " ", pathAt+1)
		if len(fields) <= pathAt {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		all = append(all, mapping{hex(start), hex(end), hex(fields[2]), fields[1], strings.TrimSuffix(strings.TrimSpace(fields[pathAt]), " (deleted)")})
	}
	return all
}

func hex(text string) uint64 {
	number, _ := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	return number
}

// Agent returns the name of the agent's file, if the process has one loaded.
func (p *Process) Agent() string {
	for _, m := range p.mappings() {
		if name := path.Base(m.path); strings.HasPrefix(name, event.AgentFilePrefix) {
			return name
		}
	}
	return ""
}

// Maps reports whether it has mapped a file whose path holds some text. After an exec, it has none of the agent's.
func (p *Process) Maps(text string) bool { return strings.Contains(p.read("maps"), text) }
