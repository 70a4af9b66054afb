package attach

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// checkUsable takes a directory that this process has just made, and opened by its name.
func checkUsable(directory *os.File) error {
	var system unix.Statfs_t
	var info unix.Stat_t
	err := errors.Join(unix.Fstatfs(int(directory.Fd()), &system), unix.Fstat(int(directory.Fd()), &info))
	switch {
	case err != nil:
		return err
	case system.Flags&unix.ST_NOEXEC != 0:
		return errors.New("it is mounted noexec")
	case int(info.Uid) != os.Geteuid() || info.Mode&0o077 != 0:
		return errors.New("something else took the new directory's name")
	}
	return nil
}
