package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/ranks"
	"github.com/gpumem/gpumem/internal/view/words"
)

// rankFlag is nil unless it was given.
type rankFlag struct{ number *int64 }

func (r *rankFlag) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return errors.New("write one rank, such as 0")
	}
	r.number = &n
	return nil
}

func (rankFlag) String() string { return "" }
func (rankFlag) Type() string   { return "N" }

func (a *app) rankFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.rank, "rank", "take only this rank of a job")
}

// mostJoined bounds the captures that are held in memory together.
const mostJoined = 64

// opener reads a source: one rank of it with --rank, and otherwise all its captures as one run. It can be called once.
func (a *app) opener(from source, stdin io.Reader) replay.Opener {
	return func(watch ledger.Watch) (*replay.Run, error) {
		switch {
		case a.rank.number != nil && len(from.files) > 1:
			return a.replayRank(from, watch)
		case len(from.files) > mostJoined:
			return nil, fmt.Errorf("%s has %s, and this takes up to %d at once: choose one with --rank", from.path, size.Plural(len(from.files), "capture"), mostJoined)
		case len(from.files) > 1 || from.files.Missing() > 0 && a.rank.number == nil:
			var parts []replay.Opener
			for _, f := range from.files {
				parts = append(parts, func(watch ledger.Watch) (*replay.Run, error) { return a.replay(&input{path: f.Path}, watch) })
			}
			run, err := replay.Joined(parts, from.files.Missing())(watch)
			if err != nil || from.files.IsJob() {
				return run, err
			}
			if first, second, found := run.Strangers(); found {
				return nil, ranks.DifferentRuns(from.files[first], from.files[second])
			}
			return run, nil
		}
		in, err := openInput(from.single(), stdin)
		if err != nil {
			return nil, err
		}
		defer in.close()
		return a.replayInput(from, in, watch)
	}
}

func (a *app) replayInput(from source, in *input, watch ledger.Watch) (*replay.Run, error) {
	run, err := a.replay(in, watch)
	if err != nil || a.rank.number == nil {
		return run, err
	}
	if has := run.Ranks(); !slices.Contains(has, *a.rank.number) {
		return nil, a.noSuchRank(from, has)
	}
	run.KeepRank(*a.rank.number)
	return run, nil
}

// replayRank tries the likeliest capture first. Only its events say which ranks a capture has.
func (a *app) replayRank(from source, watch ledger.Watch) (*replay.Run, error) {
	rank, left, ranksInPart := *a.rank.number, slices.Clone(from.files), int64(1)
	var seen []int64
	for len(left) > 0 {
		at := slices.IndexFunc(left, func(f ranks.File) bool { return f.Info.Job != nil && int64(f.Info.Job.Part) == rank/ranksInPart })
		if at < 0 && len(seen) > 0 && left[0].Info.Job != nil && left[0].Info.Job.Part >= 0 && ranksInPart == 1 {
			break // each part is a rank, and this one has none
		}
		file := left[max(at, 0)]
		left = slices.Delete(left, max(at, 0), max(at, 0)+1)
		look, err := a.replay(&input{path: file.Path}, ledger.Watch{SkipTensors: true})
		if err != nil {
			return nil, err
		}
		has := look.Ranks()
		if slices.Contains(has, rank) {
			run, err := a.replay(&input{path: file.Path}, watch)
			if err == nil {
				run.KeepRank(rank)
			}
			return run, err
		}
		seen, ranksInPart = append(seen, has...), max(ranksInPart, int64(len(has)))
	}
	if len(left) > 0 {
		seen = nil
	}
	slices.Sort(seen)
	return nil, a.noSuchRank(from, seen)
}

func (a *app) noSuchRank(from source, has []int64) error {
	if len(has) == 0 {
		return fmt.Errorf(`%s has no recording of rank %d using a GPU. "gpumem report" lists the ranks`, from.path, *a.rank.number)
	}
	return fmt.Errorf("%s has no rank %d, only %s", from.path, *a.rank.number, words.Ranks(slices.Compact(has)))
}

// jobOf finds the captures that some arguments name. Any other file, such as a snapshot, must be the only one.
func jobOf(arguments []string) (source, error) {
	from := source{path: arguments[0]}
	if len(arguments) > 1 {
		files, err := ranks.Join(arguments)
		return source{path: from.path, others: arguments[1:], files: files}, err
	}
	info, err := os.Stat(from.path)
	if from.path == "-" || err == nil && !info.IsDir() && !capture.IsCapture(from.path) {
		return from, nil
	}
	from.files = ranks.Find(from.path)
	if err == nil && info.IsDir() && len(from.files) == 0 {
		return from, fmt.Errorf("%s is a directory, and has no capture in it", from.path)
	}
	return from, nil
}
