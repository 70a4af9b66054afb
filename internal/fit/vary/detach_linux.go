package vary

import (
	"os/exec"
	"syscall"
)

// detach gives a trial a session of its own, and has it ended if gpumem is killed.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
