package checkpoint

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/callsite"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/symbols"
)

// codec converts each value of one type as it is written or read, so that no copy of the whole state is made.
type codec struct {
	model, stored reflect.Type
	write         *json.Marshalers
	read          *json.Unmarshalers
}

func converted[Model, Stored any](store func(*Model) Stored, restore func(*Stored) Model) codec {
	return codec{
		reflect.TypeFor[Model](), reflect.TypeFor[Stored](),
		json.MarshalToFunc(func(out *jsontext.Encoder, m *Model) error { return json.MarshalEncode(out, new(store(m))) }),
		json.UnmarshalFromFunc(func(in *jsontext.Decoder, m *Model) error {
			var stored Stored
			err := json.UnmarshalDecode(in, &stored)
			*m = restore(&stored)
			return err
		}),
	}
}

// alike is for a type that still has the stored one's fields. When that stops being so, its line stops compiling.
func alike[Model, Stored any](view func(*Model) *Stored) codec {
	return converted(func(m *Model) Stored { return *view(m) }, func(s *Stored) (m Model) {
		*view(&m) = *s
		return m
	})
}

func codecs() []codec {
	return []codec{
		converted(storeModule, restoreModule),
		converted(storeStack, restoreStack),
		converted(storeDevice, restoreDevice),
		converted(storeMoment, restoreMoment),
		converted(storeContext, restoreContext),
		alike(func(m *callsite.PythonFrame) *pythonFrame { return (*pythonFrame)(m) }),
		alike(func(m *ledger.Account) *account { return (*account)(m) }),
		alike(func(m *ledger.Lag) *lag { return (*lag)(m) }),
		alike(func(m *ledger.Spill) *spill { return (*spill)(m) }),
		alike(func(m *ledger.Zones) *zones { return (*zones)(m) }),
		alike(func(m *ledger.AllocatorTotals) *allocatorTotals { return (*allocatorTotals)(m) }),
		alike(func(m *ledger.Site) *site { return (*site)(m) }),
		alike(func(m *ledger.Rise) *rise { return (*rise)(m) }),
		alike(func(m *ledger.Call) *call { return (*call)(m) }),
		alike(func(m *ledger.Step) *step { return (*step)(m) }),
		alike(func(m *ledger.Buffer) *buffer { return (*buffer)(m) }),
		alike(func(m *ledger.Object) *object { return (*object)(m) }),
		alike(func(m *ledger.References) *references { return (*references)(m) }),
		alike(func(m *ledger.Mapping) *mapping { return (*mapping)(m) }),
		alike(func(m *ledger.Failure) *failure { return (*failure)(m) }),
		alike(func(m *ledger.Neighbor) *neighbor { return (*neighbor)(m) }),
		alike(func(m *ledger.Range) *openRange { return (*openRange)(m) }),
		alike(func(m *ledger.Span) *span { return (*span)(m) }),
		alike(func(m *ledger.Loop) *loop { return (*loop)(m) }),
		alike(func(m *ledger.MarkUse) *markUse { return (*markUse)(m) }),
		alike(func(m *ledger.Guard) *guard { return (*guard)(m) }),
		alike(func(m *ledger.Fault) *fault { return (*fault)(m) }),
		alike(func(m *ledger.Torch) *torch { return (*torch)(m) }),
		alike(func(m *ledger.Lifetimes) *lifetimes { return (*lifetimes)(m) }),
		alike(func(m *ledger.Batch) *batch { return (*batch)(m) }),
		alike(func(m *ledger.Earlier) *earlier { return (*earlier)(m) }),
		alike(func(m *ledger.Holders) *holders { return (*holders)(m) }),
		alike(func(m *ledger.Holding) *holding { return (*holding)(m) }),
		alike(func(m *iterations.Statement) *statement { return (*statement)(m) }),
		alike(func(m *iterations.Position) *position { return (*position)(m) }),
		alike(func(m *iterations.Survival) *survival { return (*survival)(m) }),
		alike(func(m *iterations.Streak) *streak { return (*streak)(m) }),
		alike(func(m *iterations.Sample) *sample { return (*sample)(m) }),
	}
}

func storeModule(m *callsite.Module) module {
	return module{m.Path, m.Bias, m.Start, m.End, m.Bytes, m.Modified}
}

func restoreModule(m *module) callsite.Module {
	return callsite.Module{File: symbols.File{Path: m.Path, Bytes: m.FileBytes, Modified: m.Modified}, Bias: m.Bias, Start: m.Start, End: m.End}
}

func storeStack(s *callsite.Stack) stack {
	stored := stack{Python: slices.Collect(s.Python()), Owner: owners[s.Library]}
	for at := range s.Native() {
		stored.Native = append(stored.Native, location(at))
	}
	return stored
}

func restoreStack(s *stack) callsite.Stack {
	native, library := make([]callsite.Location, len(s.Native)), callsite.NoLibrary
	for i, at := range s.Native {
		native[i] = callsite.Location(at)
	}
	for known, name := range owners {
		if name == s.Owner {
			library = known
		}
	}
	return callsite.NewStack(native, s.Python, library)
}

func apiOf(openCL bool) event.API {
	if openCL {
		return event.APIOpenCL
	}
	return event.APICUDA
}

func storeDevice(d *ledger.Device) device {
	return device{d.Index, d.Name, d.UUID, d.TotalBytes, d.Capability, d.Threads, d.API == event.APIOpenCL, d.Integrated}
}

func restoreDevice(d *device) ledger.Device {
	if *d == (device{}) { // it was never described
		return ledger.Device{}
	}
	return ledger.Device{
		Index: d.Index, Name: d.Name, UUID: d.UUID, TotalBytes: d.TotalBytes, Capability: d.Capability, Threads: d.Threads,
		API: apiOf(d.OpenCL), Integrated: d.Integrated,
	}
}

func storeMoment(m *ledger.Moment) moment {
	return moment{
		m.Seq, m.Time, m.Buffers, m.Rounding, m.Pools, hidden(m.Hidden), m.Unexplained,
		m.Measured, m.FreeBytes, m.StackLimit, m.TensorBytes, m.TensorReservedBytes, m.SpilledBytes, m.Earlier,
	}
}

func restoreMoment(m *moment) ledger.Moment {
	return ledger.Moment{
		Seq: m.Seq, Time: m.Time, Measured: m.Measured, FreeBytes: m.FreeBytes, StackLimit: m.StackLimit,
		Lines:       ledger.Lines{Buffers: m.Buffers, Rounding: m.Rounding, Pools: m.Pools, Earlier: m.Earlier, Hidden: ledger.Hidden(m.hidden), Unexplained: m.Unexplained},
		TensorBytes: m.TensorBytes, TensorReservedBytes: m.TensorReservedBytes, SpilledBytes: m.SpilledBytes,
	}
}

func storeContext(c *ledger.Context) context {
	return context{c.Device, c.Born, hidden(c.Holds), c.Limit, c.Extra, c.ArrayRounding, c.API == event.APIOpenCL, c.Earlier, c.EarlierStack}
}

func restoreContext(c *context) ledger.Context {
	return ledger.Context{
		Device: c.Device, Born: c.Born, Holds: ledger.Hidden(c.Holds), Limit: c.Limit, Extra: c.Extra, ArrayRounding: c.ArrayRounding, API: apiOf(c.OpenCL),
		Earlier: c.Earlier, EarlierStack: c.EarlierStack,
	}
}
