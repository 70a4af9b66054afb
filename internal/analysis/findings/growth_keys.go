package findings

import "github.com/gpumem/gpumem/internal/analysis/ledger"

// Keys returns those of the stacks that grow. Other stacks may share their call sites.
func (e *SteadyGrowth) Keys() (keys []ledger.SiteKey) {
	for _, t := range e.trends {
		keys = append(keys, t.key)
	}
	return keys
}
