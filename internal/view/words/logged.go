package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/sys/escape"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/trace/oomlog"
)

func (t *Text) logged(e *findings.Logged) {
	t.head("out of memory")
	if e.RequestedBytes != nil {
		t.Headline += " asking for " + size.Format(*e.RequestedBytes)
	}
	if e.GPU != nil {
		t.Headline += fmt.Sprint(" on GPU ", *e.GPU)
	}
	if e.Place != nil {
		t.Headline += ", at " + e.Place.Label
	}
	t.Headline += during(iterations.Position{Phase: e.Phase}, 0)
	t.loggedCause(e)
	if cached := e.CachedBytes; cached != nil && *cached < e.ShortBytes && e.Cause != findings.CauseSize {
		t.add("It was %s short, and only %s was cached, so no setting of the allocator's, such as expandable_segments, could have been enough.",
			size.Format(e.ShortBytes), size.Format(*cached))
	}
	if e.TotalBytes != nil && e.ReservedBytes() > *e.TotalBytes {
		t.add("PyTorch held more than the GPU has, so the driver had already moved some to the host, as it does on Windows.")
	}
	t.alike(e.Alike)
}

func (t *Text) loggedCause(e *findings.Logged) {
	free := amount(e.FreeBytes) + " was free"
	switch e.Cause {
	case findings.CauseSize:
		t.tooLarge(e.TotalBytes)
	case findings.CauseLimit:
		t.add("The cause is a limit: the program held its allocator to %s, of which it had taken %s.", amount(e.AllowedBytes), size.Format(e.ReservedBytes()))
	case findings.CauseFragmentation:
		t.add("The cause is fragmentation: PyTorch had %s cached and unused, but no block of it was large enough.", amount(e.CachedBytes))
	case findings.CausePrivatePools:
		t.add("The cause is private pools, such as CUDA graphs': they held %s that no tensor used, and that nothing outside them can use.", amount(e.PrivateBytes))
	case findings.CauseOutside:
		t.add("The cause is memory outside PyTorch: beside its allocator and a context, this process held about %s, and %s.", size.Format(e.OutsideBytes), free)
	case findings.CauseOtherProcess:
		t.add("The cause is another process: PyTorch held only %s of the GPU's %s, and %s.", size.Format(e.ReservedBytes()), amount(e.TotalBytes), free)
		if e.Divided {
			t.add(`Others held %s. "gpumem" lists them.`, size.Format(e.OthersBytes))
		} else {
			t.add(`The rest may instead be this process's own, outside PyTorch. "gpumem" lists who holds what.`)
		}
	case findings.CauseTensors:
		if e.TotalBytes == nil {
			t.add("The likely cause is too many arrays: CuPy's pool held %s. Its message doesn't say what other processes held.", amount(e.AllocatedBytes))
		} else {
			t.add("The cause is too many tensors: they took %s of the GPU's %s, and %s.", amount(e.AllocatedBytes), amount(e.TotalBytes), free)
		}
	default:
		t.noLoggedCause(e)
	}
}

func (t *Text) noLoggedCause(e *findings.Logged) {
	switch {
	case e.Framework == oomlog.CUDA:
		t.add(`The error is CUDA's own, and has no figures. At a program's start, it most often means that another process has filled the GPU, which "gpumem" would show.`)
	case e.Framework == oomlog.JAX:
		t.add("JAX's message gives only the request, so the cause isn't known. Its pool is 75%% of the GPU, unless XLA_PYTHON_CLIENT_MEM_FRACTION says otherwise.")
	case e.FreeBytes != nil && e.ShortBytes > 0:
		t.add("The message says that %s was free, which should have been enough, so the cause isn't known. Another process may have had it at that instant, or there was a limit.", amount(e.FreeBytes))
	default:
		t.add("The message has too few figures to give the cause.")
	}
}

func (t *Text) alike(others []oomlog.Message) {
	var ranks []int64
	for _, m := range others {
		if m.Rank != nil {
			ranks = append(ranks, *m.Rank)
		}
	}
	slices.Sort(ranks)
	switch ranks = slices.Compact(ranks); {
	case len(ranks) > 0:
		t.add("The same cause stopped %s.", Ranks(ranks))
	case len(others) > 0:
		t.add("The log has %s with the same cause.", size.Plural(len(others), "more message"))
	}
}

// Ranks names some that are in order, as in "ranks 0-3, 7". A long list is cut short.
func Ranks(ranks []int64) string {
	const mostParts = 6
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	var parts []string
	for first := 0; first < len(ranks); {
		if len(parts) == mostParts {
			return fmt.Sprintf("ranks %s and %s more", strings.Join(parts, ", "), size.Count(int64(len(ranks)-first)))
		}
		last := first
		for last+1 < len(ranks) && ranks[last+1] == ranks[last]+1 {
			last++
		}
		part := fmt.Sprint(ranks[first])
		if last > first {
			part += fmt.Sprint("-", ranks[last])
		}
		parts, first = append(parts, part), last+1
	}
	return "ranks " + strings.Join(parts, ", ")
}

// TraceCommand returns the one that would tell more than a message does.
func TraceCommand(e *findings.Logged) string {
	if len(e.Frames) > 0 && e.Frames[0].Function == "<module>" && strings.HasSuffix(e.Frames[0].File, ".py") {
		return "gpumem trace -- python " + escape.ShellWord(e.Frames[0].File)
	}
	return "gpumem trace -- COMMAND"
}
