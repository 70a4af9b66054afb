//go:build !linux

package vary

import "os/exec"

// detach has nothing to do, because only Linux can run a trial.
func detach(*exec.Cmd) {}
