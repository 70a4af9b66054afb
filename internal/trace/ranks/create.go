package ranks

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/recorder"
)

const (
	folderSuffix = ".ranks"
	extension    = ".gpumem"
)

func folderOf(name string, job *capture.Job) string {
	return filepath.Join(name+folderSuffix, fileName(job.ID))
}

// isOwnName reports whether a name seems to have been made for one part, by its number, its host or a PID.
func isOwnName(name string, part int) bool {
	host, _ := os.Hostname() // without it, only the numbers are looked for
	host, _, _ = strings.Cut(host, ".")
	number := fmt.Sprintf(`(r|rank|task|node|proc)?0*%d`, part)
	field := fmt.Sprintf(`(^|[^[:alnum:]])(%s|%d|%d|%s)([^[:alnum:]]|$)`, number, os.Getpid(), os.Getppid(), cmp.Or(regexp.QuoteMeta(host), number))
	return regexp.MustCompile(field).MatchString(filepath.Base(name)) || regexp.MustCompile("^"+number+"$").MatchString(filepath.Base(filepath.Dir(name)))
}

// IsShared reports whether a job's parts are to have one summary. Another part may have shown that a name isn't this one's own.
func IsShared(name string, job *capture.Job) bool {
	_, err := os.Stat(folderOf(name, job))
	return !job.OwnName || err == nil
}

// Create starts the capture of the part in o.Info.Job, and returns its path. The first part to come takes the name itself,
// so that names which differ by rank work as they do without a launcher. With keep, an older capture there isn't replaced.
func Create(name string, o recorder.Options, keep bool) (*recorder.Recorder, string, error) {
	job := o.Info.Job
	job.OwnName = !keep && isOwnName(name, job.Part)
	if !isPeers(name, job) {
		first := o
		first.Claimed = func(path string) error {
			if isPeers(path, job) { // it has come and gone meanwhile
				return recorder.ErrBusy
			}
			return Retire(path)
		}
		r, err := recorder.Claim(name, first, keep)
		if !errors.Is(err, recorder.ErrBusy) {
			return r, name, err
		}
	}
	job.OwnName, o.Claimed = false, nil
	if err := os.MkdirAll(folderOf(name, job), 0o777); err != nil {
		return nil, "", err
	}
	return recorder.CreateKeeping(filepath.Join(folderOf(name, job), partName(job)+extension), o)
}

func partName(job *capture.Job) string {
	if job.Part >= 0 {
		return strconv.Itoa(job.Part)
	}
	return fmt.Sprint("node-", job.StartedNanos)
}

// Retire moves a part of an earlier job from a name to its job's folder, so that the job stays whole.
// It is for recorder.Options.Claimed.
func Retire(path string) error {
	old, err := capture.ReadInfo(path)
	if err != nil || old.Job == nil || !IsShared(path, old.Job) {
		return nil
	}
	aside := filepath.Join(folderOf(path, old.Job), fmt.Sprint(partName(old.Job), ".", old.Job.StartedNanos, extension))
	return errors.Join(os.MkdirAll(filepath.Dir(aside), 0o777), os.Rename(path, aside))
}

// isPeers reports whether a capture may be another part's, of this run.
func isPeers(path string, job *capture.Job) bool {
	old, err := capture.ReadInfo(path)
	return err == nil && old.Job != nil && old.Job.ID == job.ID && (old.Job.Part != job.Part || job.Part < 0)
}
