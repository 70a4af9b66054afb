package vary

import (
	"testing"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/ledger"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
)

// ender looks at a real job after every event, and notes the first at which it would end the job.
type ender struct {
	steadiness
	step, tensorPeak int64
}

func (e *ender) Freed(*ledger.Process, *ledger.Buffer) {}

func (e *ender) Applied(p *ledger.Process, at event.Event) {
	run := &replay.Run{Processes: []*replay.Process{{Process: p, Stream: &capture.Stream{}}}}
	if e.tensorPeak == 0 && e.steady(run, time.Unix(0, at.Time)) {
		e.step, e.tensorPeak = p.Flow.Count(), p.TensorPeakOf(p.Devices()[0]).TensorBytes
	}
}

func TestRealJobsAreEndedOnlyOnceTheyHavePeaked(t *testing.T) {
	for name, ends := range map[string]bool{
		"gpt2": true, "accumulating_vit": true, "lora": true, "lightning": true, "losses": true, "compiled": true,
		"gpt2_keeps_logits": false, "remade_cache": false,
	} {
		e := &ender{steadiness: steadiness{}}
		run, err := replay.Open(testrig.Path(t, "test/cases/testdata/captures/"+name+".capture"), ledger.Watch{Observer: e})
		testrig.Must(t, err)
		p := run.Processes[0]
		peak := p.TensorPeakOf(p.Devices()[0]).TensorBytes
		if ended := e.tensorPeak > 0; ended != ends || ended && (e.step < 3 || e.tensorPeak < peak*99/100) {
			t.Errorf("%s would be ended in step %d, having taken %d of %d", name, e.step, e.tensorPeak, peak)
		}
	}
}
