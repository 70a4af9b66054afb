package ledger

import (
	"maps"
	"slices"

	"github.com/gpumem/gpumem/internal/device/arch"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// Device describes a GPU.
type Device struct {
	// Index is nvidia-smi's.
	Index      *int64
	Name, UUID string
	// TotalBytes is CUDA's, which leaves out the driver's reserve.
	TotalBytes *int64
	Capability int
	Threads    int64
	// API is the one through which the process first used it.
	API event.API
	// Integrated is true if it shares the system's memory.
	Integrated bool
}

// Modelled reports whether the device is NVIDIA's, whose pages and stack pool are known.
func (d Device) Modelled() bool {
	return !d.Unseen() && (d.API != event.APIOpenCL || d.Capability != 0)
}

// Unseen reports whether nothing is known of the device but an allocator's own records.
func (d Device) Unseen() bool { return d.API == event.APIUnseen }

// AccountSet holds a process's accounts, one for each GPU.
type AccountSet struct {
	// Accounts are by the number that events give the device. Memory of no device is under event.NoDevice.
	Accounts map[int]*Account
	Aliases  map[int]Alias
	// ordered is Accounts by number.
	ordered []*Account
}

// Alias is a second API's number for a GPU. The driver has one figure for both, so they share an account.
type Alias struct {
	Ordinal int
	API     event.API
}

// Devices lists the accounts of real devices, in order.
func (s *AccountSet) Devices() []*Account {
	return slices.DeleteFunc(slices.Clone(s.ordered), func(a *Account) bool { return a.Ordinal == event.NoDevice })
}

// find returns the account of a device's number, or nil.
func (s *AccountSet) find(number uint64) *Account {
	ordinal := int(min(number, event.NoDevice))
	for _, a := range s.ordered {
		if a.Ordinal == ordinal {
			return a
		}
	}
	if alias, found := s.Aliases[ordinal]; found {
		return s.Accounts[alias.Ordinal]
	}
	return nil
}

// account is find, but opens an account if there is none.
func (s *AccountSet) account(number uint64) *Account {
	a := s.find(number)
	if a == nil {
		a = &Account{Ordinal: int(min(number, event.NoDevice)), EdgePages: map[uint64]int32{}, Sites: map[SiteKey]*Site{}, Marks: map[string]*MarkUse{}}
		s.Accounts[a.Ordinal] = a
		s.orderAccounts()
	}
	return a
}

func (s *AccountSet) orderAccounts() {
	s.ordered = slices.SortedFunc(maps.Values(s.Accounts), func(a, b *Account) int { return a.Ordinal - b.Ordinal })
}

func (s *AccountSet) apiOf(number uint64) event.API {
	if alias, found := s.Aliases[int(number)]; found {
		return alias.API
	}
	return s.account(number).Device.API
}

func (s *AccountSet) describe(e *event.Event) {
	name, uuid := e.Pair()
	given := e.Device()
	number := int(min(given.Device(), event.NoDevice))
	d := Device{given.Index(), name, uuid, given.TotalBytes(), int(given.Capability()), given.Threads(), given.API(), given.Integrated()}
	if sm, known := arch.Lookup(d.Capability); known && given.ComputeUnits() != nil {
		d.Threads = int64(sm.Threads) * min(*given.ComputeUnits(), 1<<20)
	}
	for _, a := range s.ordered {
		if uuid != "" && a.Device.UUID == uuid && a.Device.API != d.API && s.Accounts[number] == nil {
			s.Aliases[number] = Alias{a.Ordinal, d.API}
			return
		}
	}
	s.account(given.Device()).Device = d
}
