package runs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpumem/gpumem/internal/device/stackpool"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/kernel"
)

// Target is what a run is to fit in: a card, or else a lease on the recorded one, or else nothing.
type Target struct {
	Card     *kernel.Target
	MemBytes *int64
}

const (
	// besideProcessBytes is what a context takes of the device beyond what its process is charged.
	besideProcessBytes = 9 * size.MiB
	unusableBytes      = 3 * size.MiB
	// cardDoubtBytes covers how a card's total differs between drivers, and its context and code between architectures.
	cardDoubtBytes = 256 * size.MiB
)

// limit returns all that some processes may be charged together, or nil if there is no target.
func (t Target) limit(processes int) *int64 {
	if t.Card == nil {
		return t.MemBytes
	}
	room := cmp.Or(t.Card.FreeBeforeContextBytes, t.Card.TotalBytes)
	return new(max(*room-int64(processes)*besideProcessBytes-unusableBytes, 1))
}

// LimitAs returns the limit under which a process on one GPU has the room that it would have on a card, with a margin
// for the doubt. fewerBytes is how much smaller the card's default stack pool is.
func LimitAs(card, gpu kernel.Target) (limit, fewerBytes int64) {
	pool := func(t kernel.Target) int64 {
		return stackpool.Bytes(stackpool.DefaultLimit, stackpool.Plain, t.Threads())
	}
	fewerBytes = pool(gpu) - pool(card)
	return *Target{Card: &card}.limit(1) - cardDoubtBytes + fewerBytes, fewerBytes
}

// profiles are MIG's. Each has the least memory that "nvidia-smi mig -lgip" has given for it in public logs.
var profiles = []kernel.Target{
	profile("A100 MIG 1g.5gb", 80, 14, 4864), profile("A100 MIG 2g.10gb", 80, 28, 9856), profile("A100 MIG 3g.20gb", 80, 42, 19968),
	profile("A100 MIG 4g.20gb", 80, 56, 19968), profile("A100 MIG 7g.40gb", 80, 98, 40192),
	profile("A100 MIG 1g.10gb", 80, 14, 9728), profile("A100 MIG 1g.20gb", 80, 14, 19968), profile("A100 MIG 2g.20gb", 80, 28, 19968),
	profile("A100 MIG 3g.40gb", 80, 42, 40192), profile("A100 MIG 4g.40gb", 80, 56, 40192),
	profile("H100 MIG 1g.10gb", 90, 16, 9856), profile("H100 MIG 1g.20gb", 90, 26, 19968), profile("H100 MIG 2g.20gb", 90, 32, 19968),
	profile("H100 MIG 3g.40gb", 90, 60, 40192), profile("H100 MIG 4g.40gb", 90, 64, 40448),
}

func profile(name string, capability, sms int, mib int64) kernel.Target {
	return kernel.Target{Name: name, Capability: capability, SMs: sms, TotalBytes: new(mib * size.MiB), TotalBasis: kernel.Reported}
}

// Profiles lists MIG's.
func Profiles() []kernel.Target { return slices.Clone(profiles) }

// LookupProfile takes a name such as "H100 MIG 1g.10gb", in any case, and with or without "MIG".
func LookupProfile(name string) (kernel.Target, bool) {
	key := func(name string) string {
		return strings.NewReplacer("mig", "", "nvidia", "", " ", "", "-", "").Replace(strings.ToLower(name))
	}
	at := slices.IndexFunc(profiles, func(p kernel.Target) bool { return key(p.Name) == key(name) })
	if at < 0 {
		return kernel.Target{}, false
	}
	return profiles[at], true
}

// smallest returns the few with least memory on which every device's processes would have room to spare.
func (p *Prediction) smallest(cards []kernel.Target) []kernel.Target {
	const most = 3
	const oldestForPyTorch = 75 // in its builds for CUDA 13
	cards = slices.DeleteFunc(cards, func(card kernel.Target) bool {
		return card.Integrated || slices.ContainsFunc(p.groups, func(group []*Process) bool {
			var need int64
			for _, process := range group {
				if process.Chosen.NeedBytes == nil || process.Tensors > 0 && card.Capability < oldestForPyTorch {
					return true
				}
				stack := process.Chosen.stackBytes
				need += *process.Chosen.NeedBytes + process.doubtBytes - stack + int64(float64(stack)*cmp.Or(process.threadsOn(&card), 1))
			}
			return need+cardDoubtBytes > *Target{Card: &card}.limit(len(group))
		})
	})
	slices.SortStableFunc(cards, func(a, b kernel.Target) int { return cmp.Compare(*a.TotalBytes, *b.TotalBytes) })
	return cards[:min(len(cards), most)]
}
