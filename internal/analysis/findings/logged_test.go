package findings_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/trace/oomlog"
)

// wording returns a function that fills in one of PyTorch's, from figures written as "1.5G 20M".
func wording(format string) func(figures string) string {
	units := strings.NewReplacer("G", " GiB", "M", " MiB", "b", " bytes")
	return func(figures string) string {
		var args []any
		for figure := range strings.FieldsSeq(figures) {
			args = append(args, units.Replace(figure))
		}
		return fmt.Sprintf("CUDA out of memory. Tried to allocate "+format, args...)
	}
}

const (
	capacity = "%s. GPU 0 has a total capacity of %s of which %s is free. "
	own      = "Including non-PyTorch memory, this process has %s memory in use. "
	other    = "Process 2348970 has %s memory in use. "
	shares   = "Of the allocated memory %s is allocated by PyTorch, and %s is reserved by PyTorch but unallocated."
	pools    = "Of the allocated memory %s is allocated by PyTorch, with %s allocated in private pools (e.g., CUDA Graphs), and %s is reserved by PyTorch but unallocated."
)

var (
	v10        = wording("%s (GPU 0; %s total capacity; %s already allocated; %s free; %s cached)")
	v14        = wording("%s (GPU 0; %s total capacity; %s already allocated; %s free; %s reserved in total by PyTorch)")
	v18        = wording("%s (GPU 0; %s total capacity; %s already allocated; %s free; %s allowed; %s reserved in total by PyTorch)")
	v21        = wording(strings.Replace(capacity, "capacity", "capacty", 1) + own + shares)
	v21Listed  = wording(strings.Replace(capacity, "capacity", "capacty", 1) + other + shares)
	v22        = wording(capacity + own + shares)
	v22Shared  = wording(capacity + other + own + shares)
	v22Allowed = wording(capacity + other + own + "%s allowed; " + shares)
	v24Pools   = wording(capacity + pools)
)

// The figures are from reports in public issue trackers. The causes are model-labelled.
var messages = []struct {
	text  string
	cause findings.Cause
}{
	{v10("106.38M 11.91G 10.26G 53.06M 56.48M"), "tensors"},
	{v14("68.00M 11.17G 10.01G 58.81M 10.74G"), "tensors"},
	{v14("108.00M 10.91G 10.67G 31.75M 10.68G"), "tensors"},
	{v14("21.48G 22.06G 10.74G 10.58G 10.74G"), "tensors"},
	{v14("8.82G 23.99G 10.98G 10.39G 11.03G"), ""},
	{v14("110.00M 11.00G 10.09G 0b 10.23G"), "tensors"},
	{v14("1.45G 4.00G 10.42G 0b 10.48G"), "tensors"},
	{v18("37.25G 23.68G 192.29M 15.79G 2.37G 5.05G"), "size"},
	{v21Listed("15.69G 23.56G 15.46G 8.00G 7.43G 214.98M"), "tensors"},
	{v21("16.13G 23.49G 7.47G 0b 15.59G 0b"), "tensors"},
	{v21("72.00M 23.69G 20.19M 23.66G 21.84G 1.52G"), "tensors"},
	{v22("7.65G 79.19G 6.87G 72.31G 70.63G 134.28M"), "tensors"},
	{v22Shared("6.20G 23.69G 4.67G 256.00M 18.76G 16.85G 1.60G"), "tensors"},
	{v22Shared("25.96G 79.18G 23.04G 4.08G 52.02G 45.89G 3.01G"), "tensors"},
	{v22Shared("9.25G 94.97G 8.25G 37.70G 48.99G 79.06G 0b"), "other-process"},
	{v22Allowed("996.00M 44.43G 9.06G 17.54G 17.81G 17.69G 17.44G 59.88M"), "limit"},
	{v24Pools("3.07G 79.10G 741.88M 73.31G 5.72G 503.26M"), "tensors"},
	{v24Pools("672.00M 140.06G 200.75M 128.50G 3.23G 1.01G"), "tensors"},
	{"Allocation on device 0 would exceed allowed memory. (out of memory)\nCurrently allocated     : 28.69 GiB\nRequested               : 1.14 GiB\n" +
		"Device limit            : 31.36 GiB\nFree (according to CUDA): 1.69 MiB\nPyTorch limit (set by user-supplied memory fraction)\n    : 17179869184.00 GiB", "tensors"},
	{"OutOfMemoryError: Out of memory allocating 675,840,000 bytes (allocated so far: 28,275,322,880 bytes).", "tensors"},
	{"Out of memory allocating 849,346,560 bytes (allocated so far: 13,836,252,672 bytes, limit set to: 14,719,153,664 bytes).", "tensors"},
	{"XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 30.85GiB.", ""},
	{"RESOURCE_EXHAUSTED: Out of memory while trying to allocate 14984820000 bytes.", ""},
	{"RuntimeError: CUDA error: out of memory", ""},
}

func fromLog(t rapid.TB, log string) []findings.Finding {
	t.Helper()
	found, err := oomlog.Read(strings.NewReader(log))
	if err != nil || len(found) == 0 {
		t.Fatalf("%v in %.2000q", err, log)
	}
	return findings.FromLog(found)
}

func TestAMessageGetsTheCauseThatItsFiguresSupport(t *testing.T) {
	for _, m := range messages {
		if f := fromLog(t, m.text)[0]; f.Cause != m.cause || (len(f.Remedies) == 0) != (m.cause == "") {
			t.Errorf("%q, want %q, for %s", f.Cause, m.cause, m.text)
		}
	}
}

func figuresOf(f findings.Finding) string {
	e := f.Evidence.(*findings.Logged)
	text := string(f.Cause)
	for _, n := range []*int64{e.RequestedBytes, e.TotalBytes, e.FreeBytes, e.AllowedBytes, e.AllocatedBytes, e.CachedBytes, e.PrivateBytes, e.OwnBytes} {
		if n != nil {
			text += fmt.Sprint(" ", *n)
		}
	}
	return text
}

func TestAMessageIsTheSameHoweverItIsPasted(t *testing.T) {
	prefixes := []string{
		"", "> ", ">> ", "# ", "E   ", "[rank3]: ", "3: [rank3]: ", "[1,3]<stderr>:", "2025-03-01T10:00:00.123Z ", "trainer-1  | ", "│ ", "node7: ",
		"\x1b[36m(Worker pid=77)\x1b[0m ", `\x1b[1;36m(Engine pid=7)\x1b[0;0m ERROR 03-01 10:00:00 [core.py:70] `,
	}
	rapid.Check(t, func(t *rapid.T) {
		text, prefix := rapid.SampledFrom(messages).Draw(t, "message").text, rapid.SampledFrom(prefixes).Draw(t, "prefix")
		width, ending := rapid.IntRange(40, 400).Draw(t, "width"), rapid.SampledFrom([]string{"\n", "\r\n", `\n`}).Draw(t, "ending")
		log := "step 1 loss 2.5" + ending
		for line := range strings.SplitSeq(text, "\n") {
			for ; line != ""; line = line[min(width, len(line)):] {
				log += prefix + line[:min(width, len(line))] + ending
			}
		}
		if rapid.Bool().Draw(t, "UTF-16") {
			log, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
		}
		if got, want := figuresOf(fromLog(t, log)[0]), figuresOf(fromLog(t, text)[0]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestRanksThatWriteAtOnceAreKeptApartInALongLog(t *testing.T) {
	traceback := []string{
		"Traceback (most recent call last):", `  File "/app/train.py", line 31, in <module>`, "    loss.backward()",
		`  File "/env/site-packages/torch/autograd/__init__.py", line 300, in backward`,
	}
	full := v22("7.65G 79.19G 6.87G 72.31G 70.63G 134.28M")
	ranks := map[int]string{5: full, 2: full, 7: v22("1.00G 79.19G 500.00M 78.70G 50.00G 27.00G")}
	var failure string
	for line := range len(traceback) + 2 {
		for _, rank := range []int{5, 2, 7} {
			failure += "[rank" + strconv.Itoa(rank) + "]: " + append(traceback, ranks[rank][:150], ranks[rank][150:])[line] + "\n"
		}
	}
	// It falls across the end of a block.
	found := fromLog(t, strings.Repeat("loss 0.1\n", (4<<20-len(failure)+200)/9)+failure+strings.Repeat("loss 0.1\n", 1000))
	first := found[0].Evidence.(*findings.Logged)
	if len(found) != 2 || *first.Rank != 5 || len(first.Alike) != 1 || first.Phase != iterations.Backward || first.Place.Label != "<module> (train.py:31)" ||
		*found[1].Rank != 7 || found[1].Cause != findings.CauseFragmentation {
		t.Errorf("%+v", found)
	}
}
