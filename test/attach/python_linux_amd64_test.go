package attach

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// python has the package, and a stand-in for PyTorch.
func python(s site, args ...string) *exec.Cmd {
	s.InstallTorch()
	cmd := s.Command(testrig.Tool(s, "python3"), args...)
	paths := []string{s.Root, testrig.Path(s, "python"), testrig.Path(s, "test/attach/testdata")}
	cmd.Env = append(cmd.Env, "PYTHONPATH="+strings.Join(paths, ":"), "PYTHONDONTWRITEBYTECODE=1")
	return cmd
}

func TestTheContextManagerFindsTheLeak(t *testing.T) {
	s := newSite(t)
	const program = `
import gpumem, json, os, training
for _ in range(2):
    with gpumem.trace() as run:
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        training.train()
assert "grows 1 MiB" in run.text() and run.html().lower().startswith("<!doctype html")
print(json.dumps(run.report))`
	r := decode(t, testrig.Output(t, python(s, "-c", program)))
	r.grows(t, mib, "train (training.py:")
	if live := r.Processes[0].Tensors.Live; live != 76*mib {
		t.Errorf("%d bytes of tensors", live)
	}
}

func TestABlockThatRaisesHasItsReport(t *testing.T) {
	s := newSite(t)
	const program = `
import gpumem, json, training
try:
    with gpumem.trace("kept.gpumem") as run:
        training.allocator.refuse(1 << 30)
        raise MemoryError
except MemoryError:
    print(json.dumps(run.report))`
	if r := decode(t, testrig.Output(t, python(s, "-c", program))); len(r.Findings) != 1 || r.Findings[0].Kind != "oom" {
		t.Errorf("got %+v", r.Findings)
	}
	testrig.Output(t, s.Command(testrig.Gpumem(t), "report", "kept.gpumem"))
}

func TestTheProcessIsLeftAsItWas(t *testing.T) {
	s := newSite(t)
	const program = `
import gc, gpumem, os, shutil, signal, training, types

def forking_snapshot():
    if os.fork() == 0:
        os._exit(not gc.isenabled())
    statuses.append(os.wait()[1])
    return training.snapshot()

statuses, training.torch.cuda.memory._snapshot = [], forking_snapshot
call_agent, gpumem._run._call_agent = gpumem._run._call_agent, lambda **_: signal.raise_signal(signal.SIGINT)
try:
    with gpumem.trace("same.gpumem"):
        pass
except KeyboardInterrupt:
    gpumem._run._call_agent = call_agent
with gpumem.trace("same.gpumem"):
    pass
os.environ["XDG_CACHE_HOME"] = shutil.copytree(os.environ["XDG_CACHE_HOME"], os.path.abspath("cache"))
with gpumem.trace() as run:
    training.train()
print(statuses, gc.isenabled(), run.report["processes"][0]["ledger"]["earlier"] >> 20)`
	if got := testrig.Output(t, python(s, "-W", "ignore", "-c", program)); got != "[0, 0] True 518\n" {
		t.Errorf("got %q", got)
	}
}

func TestMisuseGetsTheCommandsMessage(t *testing.T) {
	s := newSite(t)
	for program, want := range map[string]string{
		"with gpumem.trace(), gpumem.trace(): pass":     "already being recorded",
		"with gpumem.trace('machine'): pass":            "isn't a capture",
		"with gpumem.trace() as run: print(run.report)": "until the block has ended",
	} {
		said, _ := python(s, "-c", "import gpumem\n"+program).CombinedOutput()
		if !strings.Contains(string(said), "Error: ") || !strings.Contains(string(said), want) {
			t.Errorf("%s: %s", program, said)
		}
	}
}
