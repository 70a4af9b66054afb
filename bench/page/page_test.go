package page

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/replay/replaytest"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/view/webpage"
	"github.com/gpumem/gpumem/internal/view/webpage/browsertest"
)

func TestMain(m *testing.M) { browsertest.Main(m) }

const events, sites = 1_000_000, 1000

// replacing makes up to live tensors of random sizes at random call sites, and then replaces them in random order.
func replacing(seed, events, live uint64) *eventtest.Run {
	const room = 64 << 10
	run, random, held := eventtest.Start(), rand.New(rand.NewPCG(seed, 1)), make([]int64, live)
	for line := range uint64(sites) {
		run.Line(line, "")
	}
	run.Segment(1<<40, live*room)
	for made := uint64(0); run.Events < events; run.Launches++ {
		run.Mark(event.MarkBegin, 1, fmt.Sprint("layer ", run.Launches%24))
		for range 50 {
			slot := made
			made++
			if slot >= live {
				slot = random.Uint64N(live)
				run.Tensor(0, 1<<40+slot*room, -held[slot])
			}
			held[slot] = 512 * (1 + random.Int64N(room/512))
			run.Tensor(1+random.Uint32N(sites), 1<<40+slot*room, held[slot])
		}
		run.Mark(event.MarkEnd, 1, "")
	}
	return run
}

const position = "document.getElementById('timeline').ariaValueNow"

func BenchmarkMillionEvents(b *testing.B) {
	for _, shape := range []struct{ processes, live uint64 }{{1, 10_000}, {8, 10_000}, {1, 100_000}, {1, events}} {
		b.Run(fmt.Sprintf("processes=%d,live=%d", shape.processes, shape.live), func(b *testing.B) {
			var runs []*eventtest.Run
			for seed := range shape.processes {
				runs = append(runs, replacing(seed, events/shape.processes, shape.live))
			}
			path, start := replaytest.Record(b, "app", runs...), time.Now()
			_, r, processes := replaytest.Replay(b, path, replay.AtTensors, webpage.Limits)
			page := webpage.Write(r, processes)
			b.ReportMetric(time.Since(start).Seconds(), "s/write")

			var opens, steps []time.Duration
			tab := browsertest.Start(b)
			for range 5 {
				opens = append(opens, tab.Load(page))
				tab.Shows("#buffers", "train.py")
				browsertest.Eval[any](tab, "document.getElementById('timeline').focus()")
				before, start := browsertest.Eval[string](tab, position), time.Now()
				tab.Type(kb.ArrowLeft)
				steps = append(steps, time.Since(start))
				if browsertest.Eval[string](tab, position) == before {
					b.Error("the key did nothing")
				}
			}
			megabytes, open := float64(len(page))/1e6, median(opens)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(megabytes, "MB")
			b.ReportMetric(open, "s/open")
			b.ReportMetric(median(steps), "s/step")
			if megabytes >= 10 || open > 2 {
				b.Errorf("the page is %.1f MB and opens in %.2f s (targets: under 10 MB, within 2 s)", megabytes, open)
			}
		})
	}
}

// BenchmarkThousandRanks has no target.
func BenchmarkThousandRanks(b *testing.B) {
	_, r, processes := replaytest.Replay(b, replaytest.Record(b, "app", replacing(0, 10_000, 100)), replay.AtPeak, webpage.Limits)
	var outlines []webpage.Outline
	random := rand.New(rand.NewPCG(0, 1))
	for rank := range int64(1024) {
		o := webpage.Outline{Rank: &rank, PeakBytes: 8 << 30, Seconds: 60}
		for range 200 {
			o.Bytes = append(o.Bytes, random.Int64N(4096)<<21)
		}
		outlines = append(outlines, o)
	}
	page, tab := webpage.Write(r, processes, outlines...), browsertest.Start(b)
	var opens []time.Duration
	for range 5 {
		opens = append(opens, tab.Load(page))
		tab.Shows("#multiples > :first-child", "Rank 0")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(page))/1e6, "MB")
	b.ReportMetric(median(opens), "s/open")
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
