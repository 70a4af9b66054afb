package words

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/kernel"
)

// RunVerdict returns the sentences that follow a run's verdict. The first is in lower case.
func RunVerdict(p *runs.Prediction) []string {
	var t Text
	need := "the run needs "
	if p.Shared {
		need = "the processes that share a GPU need "
	}
	if p.AtLeast {
		need += "at least "
	}
	switch card := p.Target.Card; {
	case p.NeedBytes == nil:
		t.add("the memory fraction stops the run.")
	case card != nil:
		t.add("%s%s, and %s has %s to give.", need, size.Format(size.Ceil(*p.NeedBytes)), card.Name, amount(p.LimitBytes))
	case p.LimitBytes != nil:
		t.add("%s%s, and is allowed %s.", need, size.Format(size.Ceil(*p.NeedBytes)), amount(p.LimitBytes))
	default:
		t.add("%s%s.", need, size.Format(size.Ceil(*p.NeedBytes)))
		if len(p.Cards) > 0 && *p.Cards[0].TotalBytes < *p.NeedBytes {
			t.add("Much of that is the stack pool, which is smaller on a card with fewer threads.")
		}
		t.smallest("cards", p.Cards, p.AtLeast)
		t.smallest("MIG profiles", p.Profiles, p.AtLeast)
	}
	switch {
	case p.Verdict == kernel.Unknown && p.LimitBytes != nil:
		t.add("What was recorded would fit, but that isn't all that the run needs.")
	case p.Verdict != kernel.Marginal:
	case *p.NeedBytes > *p.LimitBytes:
		t.add("The replay gets through at exactly this size, but some larger ones fail, so that is luck.")
	case p.Shared:
		t.add("No process gives its cache back for another, so hold each to its share with torch.cuda.set_per_process_memory_fraction.")
	default:
		t.add("That leaves too little to be sure of.")
	}
	t.betterSetting(p)
	return t.Details
}

func (t *Text) smallest(what string, cards []kernel.Target, atLeast bool) {
	var names []string
	for _, card := range cards {
		names = append(names, card.Name)
	}
	if len(names) > 0 {
		t.add("The smallest %s that %s do: %s.", what, map[bool]string{true: "might", false: "would"}[atLeast], strings.Join(names, ", "))
	}
}

func (t *Text) betterSetting(p *runs.Prediction) {
	if len(p.Processes) == 0 || p.Verdict != kernel.No {
		return
	}
	for _, s := range p.Processes[0].Settings {
		helps := !slices.ContainsFunc(p.Processes, func(other *runs.Process) bool {
			return other.Tensors > 0 && !slices.ContainsFunc(other.Settings, func(o *runs.Setting) bool { return o.AllocConf == s.AllocConf && o.Verdict != kernel.No })
		})
		if helps && s.Verdict != kernel.No {
			what := map[bool]string{true: "what was recorded", false: "it"}[p.AtLeast]
			t.add("With PYTORCH_CUDA_ALLOC_CONF=%s, %s would fit.", cmp.Or(s.AllocConf, `""`), what)
			return
		}
	}
}

// RunNotes says how far to trust a process's figures.
func RunNotes(p *runs.Process, target runs.Target) []string {
	var t Text
	switch {
	case p.Died:
		t.add("It ran out of memory, so what it would have gone on to need isn't known.")
	case p.FailedWith() != 0:
		t.add("It ended with status %d, so it may not have done all its work.", p.FailedWith())
	case p.Account.Device.Unseen():
		t.add("A snapshot has only PyTorch's allocator, so the need leaves out the context and other libraries. The verdict allows %s for those.", size.Format(runs.UnseenBytes))
	case !p.Account.Known():
		t.add("The driver gave no figure, so only its buffers are counted.")
	case p.AtLeast && !p.Thinned:
		t.add("The capture doesn't hold the whole run.")
	}
	if p.Survived > 0 {
		t.add("It got over %s for want of memory. With more or less, it may do other work.", size.Plural(p.Survived, "failure"))
	}
	if p.Tensors == 0 {
		t.add("It made no PyTorch tensors that were recorded, so it needs all that its buffers and context took.")
	} else {
		t.trust(p)
	}
	if p.FractionBytes > 0 {
		t.add("Its own memory fraction is taken to stay at %s.", size.Format(p.FractionBytes))
	}
	if p.Squeezed(target) {
		t.add("If that is a fixed share of any card, it is smaller here, and may stop the run.")
	}
	if stride := p.Chosen.StrideBytes; p.Chosen.NeedBytes != nil && stride > *p.Chosen.NeedBytes/100 {
		t.add("Above the need, limits were tried up to %s apart.", size.Format(stride+1))
	}
	if card := target.Card; card != nil && !p.Account.Device.Unseen() && card.Capability != p.Account.Device.Capability {
		t.add("The stack pool is scaled to the card. The context, the code and libraries' workspaces are as on the recorded one.")
	}
	return t.Details
}

func (t *Text) trust(p *runs.Process) {
	switch {
	case p.Process.BeganLate():
		t.add("The recording began late, so what was there is replayed in no order, and the need may be too low. It took %s when recorded.", size.Format(p.RecordedBytes()))
	case p.Thinned:
		t.add("The capture was thinned, so only its last %s are replayed, and the need may be too low. It took %s when recorded.",
			size.Plural(p.Tensors, "request"), size.Format(p.RecordedBytes()))
	case p.UnbackedBytes() > 0:
		t.add("Replaying the recorded settings takes %s more than the run did, as when a pool gives its pages back. The needs are lowered by that, and are rough.",
			size.Format(p.UnbackedBytes()))
	case p.Check.Differences > 0:
		t.add("Replaying the recorded settings doesn't give the recorded segments, after %s of %s. It reserves up to %s, and the run reserved %s.",
			size.Count(p.Check.Differences), size.Plural(p.Tensors, "request"), size.Format(p.Check.ReservedPeakBytes), size.Format(p.ReservedPeakBytes))
	default:
		t.add("Replaying the recorded settings gives what was reserved after every request.")
	}
	if 2*p.Unsized > p.Tensors {
		t.add("The capture has no streams, pools or sizes before rounding, so other settings' figures may be out by a few percent, or more if it used several streams.")
	}
}
