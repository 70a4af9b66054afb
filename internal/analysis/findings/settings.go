package findings

import (
	"github.com/gpumem/gpumem/internal/analysis/allocator"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/replay"
)

// demand returns the account's requests, if replaying them gives what was recorded.
func (s *Scope) demand() (replay.Demand, bool) {
	d, found := s.Run.DemandOf(s.Process, s.Account)
	return d, found && d.Tensors > 0 && !d.Thinned && d.Check.Differences == 0
}

// candidates are the settings worth advising, in place of the recorded ones.
var candidates = []struct {
	change   Change
	settings allocator.Settings
}{{ExpandableSegments, allocator.Settings{Expandable: true}}, {DefaultSettings, allocator.Settings{}}}

// settingsAgainstFailure lists those that lower the need. It returns false if the run can't be replayed.
func (s *Scope) settingsAgainstFailure(e *OutOfMemory) (all []Remedy, known bool) {
	if e.Outcome != Died || e.Request != ForTensor || e.RoomBytes == nil {
		return nil, false
	}
	d, exact := s.demand()
	if !exact || !d.Died || d.Check.Fits {
		return nil, false
	}
	recorded, limit := d.RecordedSettings(), e.Moment.Total()+*e.RoomBytes
	if e.Limit == Fraction {
		limit = 0 // it is among the requests
	}
	before := d.Need(allocator.Scenario{Settings: recorded, TotalBytes: d.TotalBytes()}, allocator.Quick)
	for _, c := range candidates {
		if c.settings == recorded || recorded.Fraction > 0 {
			continue
		}
		scenario := allocator.Scenario{Settings: c.settings, LimitBytes: limit}
		after, fits := d.Need(scenario, allocator.Quick), d.Replay(scenario).Fits
		r := Remedy{Change: c.change, SavesBytes: new(before.Bytes - after.Bytes), Basis: Replayed, Enough: &fits}
		switch midPass := e.Position.Phase >= iterations.Forward && e.Position.Phase != iterations.Optimizer; {
		case !after.Unlimited.Fits:
			continue
		case !before.Unlimited.Fits: // no card would have been large enough, so there is no need to compare
			r.SavesBytes, r.Basis = new(e.fragmentedBytes()), Estimated
		case *r.SavesBytes <= 0 || *r.SavesBytes < slackBytes && !fits:
			continue
		case fits && e.PassShortBytes != nil:
			r.Enough = new(after.Bytes+*e.PassShortBytes-*e.ShortBytes <= limit)
		case fits && midPass:
			r.Enough = nil
		}
		all = append(all, r)
	}
	return all, true
}

// settingsAgainstCache lists those that would have reserved much less. It returns false if the run can't be replayed.
func (s *Scope) settingsAgainstCache(e *ExcessCache) (all []Remedy, known bool) {
	d, exact := s.demand()
	if !exact {
		return nil, false
	}
	for _, c := range candidates {
		outcome := d.Replay(allocator.Scenario{Settings: c.settings})
		saved := e.ReservedBytes - outcome.ReservedPeakBytes
		if c.settings != d.RecordedSettings() && outcome.Fits && saved >= (e.ReservedBytes-e.PeakBytes)/4 {
			all = append(all, Remedy{Change: c.change, SavesBytes: &saved, Basis: Replayed})
		}
	}
	return all, true
}
