package ranks

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpumem/gpumem/internal/trace/capture"
)

// File is a capture, and what its start says.
type File struct {
	Path string
	Info capture.Info
}

// Set is the captures of one run, in order of their parts.
type Set []File

// IsJob reports whether they are parts of a job that is to be reported as a whole.
func (s Set) IsJob() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(f File) bool { return f.Info.Job == nil }) && (len(s) > 1 || !s[0].Info.Job.OwnName)
}

// Missing counts the parts that have no file.
func (s Set) Missing() int {
	if !s.IsJob() {
		return 0
	}
	return max(s[0].Info.Job.Parts-len(s), 0)
}

// Find returns the latest run under a name that was given to -o, or in a folder. It is empty if there is no capture there.
func Find(name string) Set {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		all := within(name)
		if !slices.ContainsFunc(all, func(f File) bool { return f.Info.Job != nil }) {
			return all
		}
		// The first part lies beside its job's folder.
		if beside, isOurs := strings.CutSuffix(filepath.Clean(name), folderSuffix); isOurs {
			all = append(all, read(beside)...)
		}
		return latest(slices.DeleteFunc(all, func(f File) bool { return f.Info.Job == nil }))
	}
	all := append(read(name), within(name+folderSuffix)...)
	if len(all) == 1 && filepath.Ext(filepath.Dir(filepath.Dir(name))) == folderSuffix && all[0].Info.Job != nil {
		all[0].Info.Job.OwnName = true // one part was asked for
	}
	return latest(all)
}

// Join takes several names, each of which must have a capture, and all of which must be of one job.
func Join(names []string) (all Set, err error) {
	for _, name := range names {
		found := read(name)
		if len(found) == 0 {
			found = Find(name)
		}
		if _, err := os.Stat(name); err != nil && len(found) == 0 {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("%s isn't a capture, and only a job's captures can be given together", name)
		}
		all = append(all, found...)
	}
	all.sort()
	all = slices.CompactFunc(all, func(a, b File) bool {
		return a.Path == b.Path || a.Info.Job != nil && b.Info.Job != nil && *a.Info.Job == *b.Info.Job
	})
	for i, f := range all[1:] {
		a, b := all[i].Info.Job, f.Info.Job
		if (a == nil) != (b == nil) || a != nil && (!isSameJob(a, b) || a.Part == b.Part && a.Part >= 0) {
			return nil, fmt.Errorf(`%s and %s are from different runs. "gpumem diff" compares two`, all[i].Path, f.Path)
		}
	}
	return all, nil
}

func (s Set) sort() {
	job := func(f File) *capture.Job { return cmp.Or(f.Info.Job, &capture.Job{}) }
	slices.SortFunc(s, func(a, b File) int {
		return cmp.Or(cmp.Compare(job(a).Part, job(b).Part), cmp.Compare(job(a).StartedNanos, job(b).StartedNanos), cmp.Compare(a.Path, b.Path))
	})
}

func read(path string) Set {
	if !capture.IsCapture(path) {
		return nil
	}
	info, _ := capture.ReadInfo(path) // whoever replays it will say what is wrong
	return Set{{path, info}}
}

// within leaves out spools, and files that can't be read.
func within(folder string) (all Set) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && strings.HasSuffix(path, ".live"):
			return fs.SkipDir
		case !entry.IsDir():
			all = append(all, read(filepath.Join(folder, path))...)
		}
		return nil
	})
	return all
}

func isSameJob(a, b *capture.Job) bool { return b != nil && a.ID == b.ID && a.Parts == b.Parts }

func (f File) started() int64 {
	if f.Info.Job != nil {
		return f.Info.Job.StartedNanos
	}
	// It is kept only to the second.
	return min(f.Info.Started.Add(time.Second).UnixNano(), f.modified())
}

func (f File) modified() int64 {
	info, err := os.Stat(f.Path)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

func (f File) ended() int64 {
	if end := capture.ReadEnd(f.Path); end != nil && end.EndedNanos != 0 {
		return end.EndedNanos
	}
	return f.modified()
}

// latest picks out the run that began last.
func latest(all Set) Set {
	if len(all) < 2 {
		return all
	}
	slices.SortStableFunc(all, func(a, b File) int { return cmp.Compare(b.started(), a.started()) })
	job := all[0].Info.Job
	if job == nil {
		return all[:1]
	}
	all = slices.DeleteFunc(all, func(f File) bool { return !isSameJob(job, f.Info.Job) })
	all = slices.CompactFunc(all, func(a, b File) bool { return *a.Info.Job == *b.Info.Job }) // copies of one file
	run, taken := Set{}, map[int]bool{}
	patience := gapBetweenParts(all)
	for _, f := range all {
		part := f.Info.Job.Part
		if taken[part] || len(run) > 0 && run[len(run)-1].started()-f.started() > patience && run[len(run)-1].started()-f.ended() > patience {
			break
		}
		run, taken[part] = append(run, f), part >= 0
	}
	run.sort()
	return run
}

// gapBetweenParts is how long before another began that a part of the same run may have ended. Where an ID has been
// used several times, and by some parts more often than by others, only those that ran at the same time belong together.
func gapBetweenParts(all Set) int64 {
	uses := map[int]int{}
	for _, f := range all {
		uses[f.Info.Job.Part]++
	}
	for part, n := range uses {
		if n != uses[all[0].Info.Job.Part] || part < 0 && n > all[0].Info.Job.Parts {
			return 0
		}
	}
	return int64(10 * time.Minute)
}
