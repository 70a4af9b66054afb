//go:build !linux || !amd64

package attach

import "context"

// Check fails, since ptrace isn't used on this system.
func (p *Process) Check() error { return ErrUnsupported }

// Inject fails too.
func (p *Process) Inject(context.Context, string, string) error { return ErrUnsupported }
