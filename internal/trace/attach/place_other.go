//go:build !linux

package attach

import "os"

func checkUsable(*os.File) error { return ErrUnsupported }
