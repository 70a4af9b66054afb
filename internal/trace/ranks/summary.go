package ranks

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/trace/capture"
)

// The part that makes this file prints the job's summary, and then writes to it.
const summaryFile = ".summary"

// Summarize calls print in one part of a job, as that part ends. It is the first to fail, or else the last to finish.
func Summarize(name string, job *capture.Job, failed bool, print func(Set)) {
	const startPatience, endPatience, printPatience = 3 * time.Second, 2 * time.Second, 10 * time.Second
	folder := folderOf(name, job)
	var run Set
	list := func() Set { return append(read(name), within(folder)...).runOf(job) }
	// Listing a large job opens every file, so most parts get by with one look at the folder.
	complete := func() bool {
		run = nil
		live, _ := fs.Glob(os.DirFS(folder), "*.live") // the pattern is good
		if !slices.ContainsFunc(live, func(spool string) bool { return isNewer(filepath.Join(folder, spool), job, time.Minute) }) {
			run = list()
		}
		return len(run) >= job.Parts && run.hasEnded()
	}
	if !failed {
		// Parts that have no file yet are slow to start, or else write to another node's disk. Part 0's node then speaks.
		await(startPatience, func() bool { return complete() || len(run) == 0 || !run.hasEnded() })
		if len(run) == 0 || !run.hasEnded() || run[0].Info.Job.Part > 0 {
			return
		}
	}
	marker := filepath.Join(folder, summaryFile)
	isSince := func(f File) bool { return isNewer(marker, f.Info.Job, 0) }
	if _, err := os.Stat(marker); err == nil && !isNewer(marker, job, 0) && !slices.ContainsFunc(list(), isSince) {
		_ = os.Remove(marker) // it is an earlier run's
	}
	_ = os.MkdirAll(folder, 0o777) // or the next step fails
	file, err := os.OpenFile(marker, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if os.IsExist(err) {
		// A launcher may end the whole job when one part fails.
		await(printPatience, func() bool {
			info, err := os.Stat(marker)
			return !failed || err != nil || info.Size() > 0
		})
		return
	}
	if failed {
		await(endPatience, complete)
	}
	print(list())
	_, _ = file.WriteString("printed\n") // the others then only wait longer
	_ = file.Close()
}

// isNewer reports whether a file has changed since some time before a part began.
func isNewer(path string, job *capture.Job, before time.Duration) bool {
	return File{Path: path}.modified() >= job.StartedNanos-int64(before)
}

func (s Set) hasEnded() bool {
	return !slices.ContainsFunc(s, func(f File) bool {
		_, err := capture.SpoolOf(f.Path)
		return err == nil
	})
}

func await(patience time.Duration, done func() bool) {
	for deadline := time.Now().Add(patience); !done() && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
}
