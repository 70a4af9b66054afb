package ranks

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gpumem/gpumem/internal/trace/capture"
)

func environment(text string) func(string) string {
	values := map[string]string{}
	for entry := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestEachLaunchersPartIsFound(t *testing.T) {
	const step = "SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
	for _, c := range []struct {
		variables, command string
		want               *capture.Job
	}{
		{"", "python train.py", nil},
		{"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4", "python train.py", nil},
		{"RANK=3", "python train.py", nil},
		{"RANK=2 WORLD_SIZE=2", "python train.py", nil},
		{"", "torchrun --nnodes 1 --nproc-per-node 8 train.py --nnodes 4", nil},
		{step, "torchrun --nnodes 2 train.py", &capture.Job{ID: "slurm-7.0.1", Part: 1, Parts: 2}},
		{step + "SLURM_RESTART_COUNT=2", "./app", &capture.Job{ID: "slurm-7.2.1", Part: 1, Parts: 2}},
		{step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=prterun-a-9@1", "./app", &capture.Job{ID: "ompi-prterun-a-9_1", Part: 5, Parts: 8}},
		{"RANK=1 WORLD_SIZE=4 MASTER_ADDR=../a MASTER_PORT=1", "./app", &capture.Job{ID: "torch-.._a-1", Part: 1, Parts: 4}},
		{"", "/bin/torchrun --nnodes=1:4 --rdzv_id 9 train.py", &capture.Job{ID: "torch-9-", Part: -1, Parts: 1}},
		{"PET_NNODES=2 PET_NODE_RANK=1", "python -m torch.distributed.run train.py", &capture.Job{ID: "torch--", Part: 1, Parts: 2}},
	} {
		if diff := cmp.Diff(c.want, Detect(environment(c.variables), strings.Fields(c.command))); diff != "" {
			t.Errorf("%s %s:\n%s", c.variables, c.command, diff)
		}
	}
}

func TestAnyPartIsWithinItsJobAndItsFolder(t *testing.T) {
	value := rapid.OneOf(rapid.StringMatching(`-?[0-9]{1,2}(:[0-9])?`), rapid.String())
	word := rapid.OneOf(value, rapid.SampledFrom([]string{"torchrun", "--nnodes", "--node_rank", "--rdzv-id", "a.py"}))
	rapid.Check(t, func(t *rapid.T) {
		job := Detect(func(name string) string { return value.Draw(t, name) }, rapid.SliceOf(word).Draw(t, "command"))
		if job != nil && (job.Part < -1 || job.Part >= job.Parts || strings.ContainsAny(job.ID, "/\\\x00") || strings.HasPrefix(job.ID, ".")) {
			t.Fatalf("%+v", job)
		}
	})
}
