package job

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
)

// GPU is what a job took of one card.
type GPU struct {
	Host, Name, UUID string
	Index            int
	// NeedBytes sums its ranks' peaks. It is nil if the driver gave no figure for one.
	NeedBytes *int64
	// CachedBytes is the part of that which allocators had beyond their tensors' peaks.
	CachedBytes int64
	// AtLeast is true if a rank didn't finish. NeedBytes then includes a request that failed.
	AtLeast bool
	// TotalBytes is the card's, or the lease's, or nil.
	TotalBytes *int64
}

// use is one process's part in that. Of those with one owner, such as a rank that was restarted, the largest counts.
type use struct {
	GPU
	owner int64
}

func useOf(r *report.Report, p *replay.Process, a *ledger.Account) use {
	peak := p.PeakOf(a)
	u := use{GPU{
		Host: p.Placement.Host, Name: a.Device.Name, UUID: a.Device.UUID, Index: a.Index(), NeedBytes: a.DriverBytes(peak),
		CachedBytes: max(peak.TensorReservedBytes-p.TensorPeakOf(a).TensorBytes, 0),
		AtLeast:     outcomeOf(r, p) != Finished, TotalBytes: cmp.Or(a.LeaseBytes, a.Device.TotalBytes),
	}, *cmp.Or(p.Placement.Rank, new(-int64(p.PID)))}
	for _, f := range r.Findings {
		e, isFailure := f.Evidence.(*findings.OutOfMemory)
		if isFailure && f.Fatal && f.PID == p.PID && f.Rank == p.Placement.Rank && e.Device == a.Ordinal && e.RequestedBytes != nil && u.NeedBytes != nil {
			u.NeedBytes = new(max(*u.NeedBytes, e.Moment.Total()+*e.RequestedBytes))
		}
	}
	return u
}

func gpusOf(uses []use) (all []GPU) {
	byCard := func(a, b GPU) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Index, b.Index), cmp.Compare(a.UUID, b.UUID))
	}
	slices.SortFunc(uses, func(a, b use) int {
		return cmp.Or(byCard(a.GPU, b.GPU), cmp.Compare(a.owner, b.owner), cmp.Compare(*cmp.Or(b.NeedBytes, new(int64)), *cmp.Or(a.NeedBytes, new(int64))))
	})
	for _, u := range slices.CompactFunc(uses, func(a, b use) bool { return byCard(a.GPU, b.GPU) == 0 && a.owner == b.owner }) {
		if len(all) == 0 || byCard(all[len(all)-1], u.GPU) != 0 {
			all = append(all, u.GPU)
			continue
		}
		g := &all[len(all)-1]
		g.CachedBytes, g.AtLeast = g.CachedBytes+u.CachedBytes, g.AtLeast || u.AtLeast
		if g.NeedBytes == nil || u.NeedBytes == nil {
			g.NeedBytes = nil
		} else {
			g.NeedBytes = new(*g.NeedBytes + *u.NeedBytes)
		}
	}
	return all
}
