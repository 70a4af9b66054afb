package allocator

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/internal/testrig"
)

var settingsTried = []string{
	"", Expandable, "max_split_size_mb:64", "max_split_size_mb:21,max_non_split_rounding_mb:100", "roundup_power2_divisions:4",
	"roundup_power2_divisions:[2:1,8:0,32:2,>:16]", "garbage_collection_threshold:0.5", Expandable + ",max_split_size_mb:64,garbage_collection_threshold:0.7",
	Expandable + ", roundup_power2_divisions:8", "max_split_size_mb:128,garbage_collection_threshold:0.8",
}

// trial is a random program, put to the model as it is made.
type trial struct {
	*replayer
	random            *rand.Rand
	live              []int32
	blocks            map[int32]*block
	commands, answers strings.Builder
	allocatedBytes    int64
	// completing are done with, which the real allocator finds only at its next request outside a private pool.
	completing []int32
	pool       int64
}

func (t *trial) note(command string, slot int32, bytes int64, source Source) {
	fmt.Fprintln(&t.commands, command, slot, bytes, source.Stream, source.Pool)
	fmt.Fprintln(&t.answers, t.model.reservedBytes, t.allocatedBytes)
}

const streamsTried, poolsTried = 3, 3

func (t *trial) allocate(slot int32, streams int, sizes []int64) {
	source, bytes := Source{Stream: t.random.Uint64N(uint64(streams))}, sizes[t.random.IntN(len(sizes))]
	if t.pool != 0 && t.random.IntN(4) == 0 {
		source.Pool = t.pool
	} else {
		for _, done := range t.completing {
			t.apply(op{kind: opComplete, slot: done}, nil)
		}
		t.completing = nil
	}
	if b := t.model.allocate(int(source.Pool)*streamsTried+int(source.Stream), bytes); b != nil {
		t.live, t.blocks[slot] = append(t.live, slot), b
		t.allocatedBytes += b.bytes
	}
	t.note("allocate", slot, bytes, source)
}

func (t *trial) free(deferred bool) {
	at := t.random.IntN(len(t.live))
	slot, b := t.live[at], t.blocks[t.live[at]]
	t.live = slices.Delete(t.live, at, at+1)
	t.allocatedBytes -= b.bytes
	if deferred {
		t.model.deferred[slot] = b
		t.note("defer", slot, 0, Source{})
	} else {
		t.model.free(b)
		t.note("free", slot, 0, Source{})
	}
}

func newTrial(seed uint64, settings Settings) *trial {
	random := rand.New(rand.NewPCG(seed, 1))
	t := &trial{replayer: &replayer{address: 1 << 47}, random: random, blocks: map[int32]*block{}, pool: random.Int64N(2)}
	var sources []Source
	for i := range streamsTried * poolsTried {
		sources = append(sources, Source{uint64(i % streamsTried), int64(i / streamsTried)})
	}
	t.model = newModel(sources, settings, t.replayer)
	if random.IntN(3) > 0 {
		t.LimitBytes = (500 + random.Int64N(3000)) * size.MiB
	}
	if settings.GarbageThreshold > 0 || random.IntN(4) == 0 {
		t.model.allowedBytes = (500 + random.Int64N(3000)) * size.MiB
		t.note("fraction", 0, t.model.allowedBytes, Source{})
	}
	// Few sizes make ties, and many make fragments.
	sizes := []int64{smallBytes, smallBytes + 1, ownSegmentBytes, 64 * size.MiB}
	for range 5 << random.IntN(7) {
		sizes = append(sizes, int64(math.Exp2(random.Float64()*28.5)))
	}
	streams := 1 + random.IntN(streamsTried)
	for slot := range int32(2000) {
		switch roll := random.IntN(1000); {
		case roll < 4:
			t.model.emptyCache(0)
			t.note("empty", 0, 0, Source{})
		case roll < 6 && t.pool != 0:
			t.model.releasable[t.pool] = true
			t.note("release", 0, 0, Source{Pool: t.pool})
			t.pool = (t.pool + 1) % poolsTried
		case roll < 40:
			t.completing = slices.Collect(maps.Keys(t.model.deferred))
			t.note("complete", 0, 0, Source{})
		case roll < 520 && len(t.live) > 0:
			t.free(roll < 70)
		default:
			t.allocate(slot, streams, sizes)
		}
	}
	return t
}

func askOracle(t *testing.T, oracle, conf string, program *trial) string {
	cmd := exec.Command(oracle, fmt.Sprint(program.LimitBytes))
	cmd.Env, cmd.Stdin = append(cmd.Environ(), "PYTORCH_CUDA_ALLOC_CONF="+conf), strings.NewReader(program.commands.String())
	answers := testrig.Output(t, cmd)
	commands, ours, theirs := strings.Split(program.commands.String(), "\n"), strings.Split(program.answers.String(), "\n"), strings.Split(answers, "\n")
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			t.Logf("after command %d, %q, the model has %s and PyTorch %s", i, commands[i], ours[i], theirs[i])
			break
		}
	}
	return answers
}

// testdata/answers has a digest of the real allocator's answers for each seed. "make allocator-check" writes it anew.
func TestTheModelAgreesWithPyTorchsAllocator(t *testing.T) {
	const seeds, path = 200, "testdata/answers"
	oracle := os.Getenv("ALLOCATOR_ORACLE")
	digest := func(answers string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(answers))) }
	want := make([]string, seeds)
	if oracle == "" {
		want = strings.Fields(string(testrig.Read(t, path)))
	}
	for seed := range seeds {
		conf := settingsTried[seed%len(settingsTried)]
		settings, err := Settings{}.Apply(conf)
		testrig.Must(t, err)
		program := newTrial(uint64(seed), settings)
		if oracle != "" {
			want[seed] = digest(askOracle(t, oracle, conf, program))
		}
		if digest(program.answers.String()) != want[seed] {
			t.Errorf("seed %d differs, with %q", seed, conf)
		}
	}
	if oracle != "" {
		testrig.Must(t, os.WriteFile(path, []byte(strings.Join(want, "\n")+"\n"), 0o644))
	}
}
