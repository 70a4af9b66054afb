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
	"github.com/gpumem/gpumem/internal/trace/spool"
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
		} else if beside, isOurs := strings.CutSuffix(filepath.Dir(filepath.Clean(name)), folderSuffix); isOurs {
			all = append(all, slices.DeleteFunc(read(beside), func(f File) bool { return f.Info.Job == nil || fileName(f.Info.Job.ID) != filepath.Base(name) })...)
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
			return nil, DifferentRuns(all[i], f)
		}
	}
	return all, nil
}

// DifferentRuns is the error for two captures that were given as parts of one.
func DifferentRuns(a, b File) error {
	return fmt.Errorf(`%s and %s are from different runs. Name only one job's captures, or compare two with "gpumem diff"`, a.Path, b.Path)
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

// latest picks out the run that began last.
func latest(all Set) Set {
	if len(all) < 2 {
		return all
	}
	last := slices.MaxFunc(all, func(a, b File) int { return cmp.Compare(a.started(), b.started()) })
	if last.Info.Job == nil {
		return Set{last}
	}
	return all.runOf(last.Info.Job)
}

// runOf picks out the run that a part belongs to.
func (s Set) runOf(own *capture.Job) (run Set) {
	s = slices.DeleteFunc(slices.Clone(s), func(f File) bool { return !isSameJob(own, f.Info.Job) })
	s.sort()
	s = slices.CompactFunc(s, func(a, b File) bool { return *a.Info.Job == *b.Info.Job }) // copies of one file
	uses, turn := map[int]Set{}, 0
	for _, f := range s {
		if f.Info.Job.StartedNanos == own.StartedNanos && f.Info.Job.Part == own.Part {
			turn = len(uses[own.Part])
		}
		uses[f.Info.Job.Part] = append(uses[f.Info.Job.Part], f)
	}
	if strings.HasPrefix(own.ID, torchPrefix) {
		run = s.byTime(own, uses)
	} else { // one launch may run gpumem several times in each rank
		for _, files := range uses {
			run = append(run, files[min(turn, len(files)):min(turn+1, len(files))]...)
		}
	}
	run.sort()
	return run
}

// byTime is for torchrun, whose ID comes again. Its nodes wait for each other, so those of one run overlap. That is
// insisted on if one has failed, or if some have run more often than others.
func (s Set) byTime(own *capture.Job, uses map[int]Set) (run Set) {
	patience := int64(10 * time.Minute)
	for part, files := range uses {
		if len(files) != len(uses[own.Part]) || part < 0 && len(files) > own.Parts {
			patience = 0
		}
	}
	slices.SortStableFunc(s, func(a, b File) int { return cmp.Compare(b.started(), a.started()) })
	taken := map[int]bool{}
	for _, f := range s {
		if taken[f.Info.Job.Part] || len(run) > 0 && !f.lastedUntil(run[len(run)-1].started(), patience) {
			break
		}
		run, taken[f.Info.Job.Part] = append(run, f), f.Info.Job.Part >= 0
	}
	return run
}

func (f File) lastedUntil(nanos, patience int64) bool {
	end := capture.ReadEnd(f.Path)
	switch {
	case end == nil || end.Status == nil: // it was cut, or is still running, perhaps with nothing to record
		live, err := capture.SpoolOf(f.Path)
		return f.modified() >= nanos-patience || err == nil && live.Activity() == spool.Running
	case *end.Status != 0:
		patience = 0
	}
	return end.EndedNanos >= nanos-patience
}
