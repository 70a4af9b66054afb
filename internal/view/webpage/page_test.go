package webpage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

func TestTheDemoByMouse(t *testing.T) {
	tab := openDemo(t)
	tab.Shows("#stacking", "Causes", "!Roles")
	tab.Shows("main > :first-child", "Out of memory at the first launch of match_reads (align.cu:41)", "Shrink the frame to 1,808 bytes")
	tab.Shows("#ledger", "buffers3 live 78.46 GiB 99%", "1,024 B a thread 414 MiB", "unexplained 0 B", "!heap",
		"the driver’s own figure 78.97 GiB", "by the call that failed 2.69 GiB", "before it 204 MiB")
	if !painted(tab, "timeline", "buffers") || !painted(tab, "timeline", "bad") || !painted(tab, "map", "buffers") {
		t.Error("the timeline or the map is blank")
	}

	tab.ClickAt("#timeline", 0.35, 0.5)
	tab.Shows("#ledger", "1 live 95 MiB", "614 MiB", "!failed")
	tab.Shows("#flame, #buffers", "load_reads (align.cu:22)", "!load_index")
	tab.Hover("#timeline", 0.68, 0.5)
	tab.Shows("#tip", "78.97 GiB at", "414 MiB stack")
	tab.Click("#findings button", "Show")
	tab.Shows("#landmarks [aria-pressed=true]", "Out of memory")

	tab.Drag("#timeline", 0.6, 0.95)
	tab.ClickAt("#timeline", 0.35, 0.5)
	tab.Shows("#moment", "78.97 GiB")
	tab.Click("#unzoom", "Whole run")
	tab.Click("#spacing button", "Time")
	tab.ClickAt("#timeline", 0.6, 0.5)
	tab.Shows("#ledger", "1 live 95 MiB")

	tab.Click("#landmarks button", "Peak")
	tab.Click("#flame button", "load_index")
	tab.Shows("#buffers-summary, #buffers", "1 of 3 live, holding 78.37 GiB", "!load_reads")
	tab.Click("#clear", "Only load_index")
	tab.Click("#buffers th button", "Size")
	tab.Shows("#buffers tbody tr:first-child", "1 KiB 1 main (align.cu:38)")
	tab.Click("#buffers td", "load_reads")
	tab.Shows("#buffers .stack", "load_reads (align.cu:22)", "main (align.cu:37)")
	tab.ClickAt("#map", 0.5, 0.05)
	tab.Shows("#buffers .stack", "load_index (align.cu:32)", "!load_reads")
}

func TestTheDemoByKeyboard(t *testing.T) {
	tab := openDemo(t)
	tabTo(t, tab, "#timeline")
	tab.Type(kb.Home)
	tab.Shows("#buffers-summary", "0 live")
	tab.Type(kb.ArrowRight + kb.ArrowRight)
	if spoken := browsertest.Eval[string](tab, "document.activeElement.ariaValueText"); !strings.HasPrefix(spoken, "614 MiB at") {
		t.Errorf("a screen reader is told %q", spoken)
	}
	tab.Type(kb.End + "+")
	tab.Shows("#bar [aria-pressed=true], #unzoom[aria-disabled=false]", "End", "Whole run")
	tab.Type("0" + kb.ArrowLeft + kb.ArrowLeft)
	tab.Shows("#unzoom[aria-disabled=true]", "Whole run")

	tabTo(t, tab, "#flame button")
	tab.Type(kb.ArrowDown + kb.ArrowRight + kb.Enter)
	tab.Shows("#clear, #flame :focus", "Only stack", "stack414 MiB")
	tab.Type(kb.Escape)
	tabTo(t, tab, "#buffers td button")
	tab.Type(kb.Enter)
	tab.Shows("#buffers .stack", "main (align.cu:40)")

	tab.Type("/" + kb.Escape + "READS") // chromedp types the slash even though the page has taken it
	tab.Shows("#buffers-summary, #buffers", "1 of 3 live", "load_reads", "!load_index")
	tab.Type(kb.Escape + "0x7fd378000100")
	tab.Shows("#buffers-summary, #buffers", "1 of 3 live", "load_index")
}

// fragmented has four segments of 1 GiB, each with a tensor in its first quarter, and fails for 900 MiB.
func fragmented() *eventtest.Run {
	run := eventtest.Start()
	kept, brief := run.Line(7, ""), run.Line(8, "")
	run.Alloc(run.Line(5, "libnccl.so"), event.Linear, 9<<40, 100*mib)
	run.Alloc(run.Line(6, ""), event.Pinned, 10<<40, 64*mib)
	for i := range uint64(4) {
		run.Mark(event.MarkBegin, 1, "step")
		run.Segment((i+1)<<40, gib)
		run.Tensor(kept, (i+1)<<40, 256*mib)
		run.Tensor(brief, (i+1)<<40+256*mib, 512*mib)
		run.Tensor(0, (i+1)<<40+256*mib, -512*mib)
		run.Mark(event.MarkEnd, 1, "")
	}
	run.OutOfMemory(run.Line(9, ""), "PyTorch", event.CauseTensor, 900*mib, mib)
	return run
}

func TestPyTorch(t *testing.T) {
	path := replaytest.Record(t, "app", fragmented())
	tab := open(t, path, replay.AtOOM)
	tab.Shows("#ledger", "tensors4 live 1.00 GiB", "cachedunused 3.00 GiB", "outside1 live 100 MiB", "pinnednot in the total 64 MiB")
	tab.Shows("#map-summary", "4 segments. 3.00 GiB is free in 4 blocks, and the largest is 768 MiB.")
	tab.Shows("#marks", "step 4 4.60 GiB +4.00 GiB 1.50 GiB +1.00 GiB")
	tab.Hover("#map", 0.8, 0.05)
	tab.Shows("#tip", "768 MiB free", "in a segment of 1.00 GiB")

	tab.Shows("#buffers", "1.00 GiB 4 train (train.py:7)", "train (train.py:5) in NCCL", "!segment")
	tab.Click("label", "Group by call site")
	tab.Click("label", "segments")
	tab.Shows("#buffers", "256 MiB 1 train (train.py:7) tensor 0x30000000000", "segment 0x30000000000")
	tab.Click("#ledger button", "outside")
	tab.Click("label", "Library frames")
	tab.Shows("#flame", "libnccl.so", "!train.py:7")
	tab.Click("#landmarks button", "Tensors’ peak")
	tab.Click("#clear", "Only outside")
	tab.Click("#stacking button", "Call sites")
	tab.Shows("#legend", "train (train.py:7) train (train.py:8) train (train.py:5)")
	tab.Shows("#flame", "train.py:8")

	tab.Load(pageOf(t, path, "step#2"))
	tab.Shows("#landmarks [aria-pressed=true], #ledger", "step#2", "2.60 GiB")
}

func TestAddressesAndSizesAreExactAsFarAsDoublesGo(t *testing.T) {
	run := eventtest.Start()
	run.Alloc(run.Line(5, ""), event.Linear, 1<<53-1023, 1)
	run.Alloc(run.Line(6, ""), event.Linear, 1<<47, 5*gib+1)
	tab := open(t, replaytest.Record(t, "app", run), replay.AtExit)
	tab.Shows("#buffers", "0x1ffffffffffc01", "0x800000000000")
	tab.Shows(`#buffers [title="5,368,709,121 bytes"]`, "5.00 GiB")
}

func TestBuffersTooSmallToDraw(t *testing.T) {
	run := eventtest.Start()
	run.Segment(1<<40, 40*gib)
	for i := range uint64(20_000) {
		if i < 2000 {
			run.Line(i, "")
		}
		run.Tensor(2+uint32(min(i, 1999)), 1<<40+i*mib, mib)
	}
	tab := open(t, replaytest.Record(t, "app", run), replay.AtTensors)
	tab.Shows("#flame", "train.py:1999")
	tab.Shows("#flame [title='1,999 smaller, 1.95 GiB']", "1,999")
	tab.Shows("#map-summary", "20.47 GiB is free in 1 block")
	tab.Hover("#map", 0.5, 0.3)
	tab.Shows("#tip", "1 MiB from train (train.py:1999)")
	tab.Click("#more", "Show 100 more of 1,988")
	tab.Shows("#more", "of 1,888")
	if !painted(tab, "map", "buffers") {
		t.Error("the map has no tensors")
	}
}

func TestAnOverflowShowsItsBuffer(t *testing.T) {
	run := eventtest.Start()
	run.Log(event.Guard, 0, "", 0, 1024, 0)
	for line := range uint64(3) {
		stack := run.Line(10+line, "")
		run.Alloc(stack, event.Linear, gib, mib)
		run.Free(gib)
		if line == 1 {
			run.Log(event.Fault, stack, "2a\x00poke\n", uint64(event.FaultOverrun), gib, mib, 0, 1, 0, 0, mib, mib, 1, 1, 1)
		}
	}
	tab := open(t, replaytest.Record(t, "app", run), replay.AtExit)
	tab.Shows("#findings .bad", "Overflow Overrun: 1 byte written past the end")
	tab.Click("#findings button", "Show")
	tab.Shows("#buffers .stack", "train (train.py:11)")
}

func TestSeveralProcessesAndGPUs(t *testing.T) {
	other := eventtest.Start()
	other.Log(event.Process, 0, "worker\x00", 77, 1)
	other.Log(event.Device, 0, "A100\x00uuid", 1, 1, 40*gib, 80, 221184)
	other.Log(event.Context, 0, "", eventtest.Context+1, 1)
	other.Log(event.Reading, 0, "", 1, 500*mib, 0, 39*gib)
	other.Log(event.Alloc, other.Line(3, ""), "", gib, 10*gib, uint64(event.Linear), 1, eventtest.Context+1, 0)
	tab := open(t, replaytest.Record(t, "app", fragmented(), other), replay.AtPeak)
	tab.Shows("#multiples", "app 4.60 GiB, out of memory", "worker 518 MiB")
	tab.Shows("#device, #buffers", "PID 77 on GPU 1, A100", "10.00 GiB 1 train (train.py:3)")
	tab.Click("#multiples button", "PID 77 on GPU 0")
	tab.Shows("#moment, #buffers-summary", "518 MiB", "0 live")
	tab.Shows("#findings", fmt.Sprintf("PID %d, app Out of memory", eventtest.PID))
	tab.Click("#findings button", "Show")
	tab.Shows("#device, #ledger", fmt.Sprintf("PID %d on GPU 0", eventtest.PID), "failed 900 MiB")
}
