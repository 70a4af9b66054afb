package roles

import (
	"cmp"
	"slices"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
)

// Sums divides some tensors' bytes by use. Its zero value is empty.
type Sums struct {
	Bytes [Count]int64
	parts map[Use]int64
}

// Part is the bytes of one use.
type Part struct {
	Use
	Bytes int64
}

// Add counts a tensor. Its block may be up to 1 MiB more than it asked for, and that part serves no role.
func (s *Sums) Add(use Use, b *ledger.Buffer) {
	s.add(use, b.RequestedBytes())
	if b.SlackBytes > 0 {
		s.add(Use{Other, Rounding}, int64(b.SlackBytes))
	}
}

func (s *Sums) add(use Use, bytes int64) {
	if s.parts == nil {
		s.parts = map[Use]int64{}
	}
	s.Bytes[use.Role] += bytes
	s.parts[use] += bytes
}

// Settle makes the sums add up to an allocator's own total. That is more if some tensors were made unseen, which are
// then Other. If it is less, some frees were missed, and no role can be trusted.
func (s *Sums) Settle(total int64) {
	rest := total
	for _, bytes := range s.Bytes {
		rest -= bytes
	}
	if rest < 0 {
		*s, rest = Sums{}, total
	}
	s.Bytes[Other] += rest
}

// Of returns the bytes of one use.
func (s *Sums) Of(use Use) int64 { return s.parts[use] }

// Parts lists those that have a name, largest first.
func (s *Sums) Parts() (parts []Part) {
	for use, bytes := range s.parts {
		if use.Module != "" {
			parts = append(parts, Part{use, bytes})
		}
	}
	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Role, b.Role))
	})
	return parts
}

// Largest lists the roles that have any bytes, largest first.
func (s *Sums) Largest() (all []Role) {
	for role := range Count {
		if s.Bytes[role] != 0 {
			all = append(all, role)
		}
	}
	slices.SortStableFunc(all, func(a, b Role) int { return cmp.Compare(s.Bytes[b], s.Bytes[a]) })
	return all
}
