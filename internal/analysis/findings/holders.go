package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/roles"
)

// Holder is what keeps a finding's tensors alive. The zero Holder is for memory that Python can't be asked about.
type Holder struct {
	// Holding is nil if none was found. With Graph, it is a tensor whose graph keeps the rest.
	*ledger.Holding
	Graph bool
	// Unasked is true if --holders might have found one.
	Unasked bool
}

// holderAmong returns the holding that scores highest, if any scores above 0.
func (s *Scope) holderAmong(score func(ledger.Holding) int64) Holder {
	found, best := Holder{Unasked: s.Holders.Surveys == 0 && len(s.PythonFrames) > 0 && !s.Account.HasArrays()}, int64(0)
	for _, h := range s.Holders.Holdings {
		if points := score(h); h.Device == s.Account.Ordinal && points > best {
			found.Holding, best = &h, points
		}
	}
	return found
}

// holderOfGrowth passes over the variable that has only the present iteration's tensor.
func (s *Scope) holderOfGrowth(e *SteadyGrowth) Holder {
	if e.Keeper != KeptByProgram && e.Keeper != KeptByGraph {
		return Holder{}
	}
	rates := map[uint32]float64{}
	for _, t := range e.trends {
		rates[t.key.Stack()] = t.bytesPerIteration
	}
	direct := s.holderAmong(func(h ledger.Holding) int64 {
		if rate := rates[h.Stack]; rate == 0 || float64(h.MostBytes) < 1.5*rate {
			return 0
		}
		return h.MostBytes
	})
	if direct.Holding != nil || e.Keeper != KeptByGraph {
		return direct
	}
	through := s.holderAmong(func(h ledger.Holding) int64 {
		site := s.Account.Sites[ledger.TensorSite(h.Stack)]
		if site == nil || s.StatementOf(site) == nil || s.StatementOf(site).Consumed {
			return 0
		}
		return h.GraphNodes
	})
	through.Graph = through.Holding != nil
	return through
}

// holderOf is for the tensors of the site that has most of some, in a cycle or not.
func (s *Scope) holderOf(tensors replay.Buffers, cycle bool) Holder {
	site := tensors.BySite()[0].Site
	return s.holderAmong(func(h ledger.Holding) int64 {
		if h.Cycle != cycle || s.Place(h.Stack).Site != site {
			return 0
		}
		return h.MostBytes
	})
}

// holderAtFailure is for tensors that no role explains.
func (s *Scope) holderAtFailure(e *OutOfMemory) Holder {
	switch use := e.Tensors; {
	case e.Cause != CauseTensors:
	case 2*use.GrowingBytes > e.Moment.TensorBytes:
		return s.holderOfGrowth(use.Growth)
	case 2*use.Roles.Bytes[roles.Other] > e.Moment.TensorBytes:
		return s.holderOf(e.Held.Where(func(b replay.Buffer) bool { return b.IsTensor() && b.Use.Role == roles.Other }), false)
	}
	return Holder{}
}
