package ranks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

var digits = regexp.MustCompile(`[0-9]+`)

// isOwnName reports whether a name seems to have been made for one part, as by -o run.$SLURM_PROCID.gpumem.
func isOwnName(name string, part int) bool {
	host, _ := os.Hostname() // without it, only the number is looked for
	host, _, _ = strings.Cut(host, ".")
	tail := filepath.Join(filepath.Base(filepath.Dir(name)), filepath.Base(name))
	return slices.ContainsFunc(digits.FindAllString(tail, -1), func(number string) bool { return parse(number) == part }) ||
		host != "" && slices.Contains(strings.FieldsFunc(tail, func(r rune) bool { return r == '.' || r == '_' || r == filepath.Separator }), host)
}

// Create starts the capture of the part in o.Info.Job, and returns its path. The first part to come takes the name itself,
// so that names which differ by rank work as they do without a launcher. With keep, an older capture there isn't replaced.
func Create(name string, o recorder.Options, keep bool) (*recorder.Recorder, string, error) {
	job := o.Info.Job
	job.OwnName = !keep && isOwnName(name, job.Part)
	if mayTake(name, job) {
		r, err := recorder.Claim(name, o, keep)
		if !errors.Is(err, recorder.ErrBusy) {
			return r, name, err
		}
	}
	job.OwnName = false
	if err := os.MkdirAll(folderOf(name, job), 0o777); err != nil {
		return nil, "", err
	}
	return recorder.CreateKeeping(filepath.Join(folderOf(name, job), partName(job)+extension), o)
}

func partName(job *capture.Job) string {
	if job.Part >= 0 {
		return strconv.Itoa(job.Part)
	}
	host, _ := os.Hostname() // a clash of names only adds a number
	return fileName("node-" + host)
}

// mayTake is false if the name may be another part's of this run. This part's own last run, under the same ID, is moved
// to the folder, where it shows that the other parts there are from before too.
func mayTake(name string, job *capture.Job) bool {
	old, err := capture.ReadInfo(name)
	switch {
	case err != nil || old.Job == nil || old.Job.ID != job.ID:
		return true
	case old.Job.Part != job.Part || job.Part < 0:
		return false
	case job.OwnName:
		return true
	}
	aside := filepath.Join(folderOf(name, job), fmt.Sprint(job.Part, ".", old.Job.StartedNanos, extension))
	return capture.ReadEnd(name) != nil && os.MkdirAll(filepath.Dir(aside), 0o777) == nil && os.Rename(name, aside) == nil
}
