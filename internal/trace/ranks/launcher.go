// Package ranks names and finds the captures of a job that has several. docs/ranks.md gives the rules.
//
// Parts agree through the file system alone, and only by making directories and new files, which needs no locks.
package ranks

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpumem/gpumem/internal/sys/host"
	"github.com/gpumem/gpumem/internal/trace/capture"
)

const (
	mostParts = 1 << 20
	// torchPrefix starts the IDs that are made from a rendezvous.
	torchPrefix = "torch-"
)

// Detect returns the part that this gpumem is to record, or nil if its job has only one. StartedNanos is left to the caller.
func Detect(getenv func(string) string, command []string) *capture.Job {
	// A variable that isn't a number is as good as none.
	number := func(name string) int { return parse(getenv(name)) }
	slurm := ""
	if getenv("SLURM_JOB_ID") != "" {
		slurm = fmt.Sprintf("slurm-%s.%s.%s", getenv("SLURM_JOB_ID"), cmp.Or(getenv("SLURM_RESTART_COUNT"), "0"), cmp.Or(getenv("SLURM_STEP_ID"), "batch"))
	}
	// One launcher may start another, so the innermost come first, as in the agent's rank.c.
	for _, l := range []struct {
		part, parts string
		id          func() string
	}{
		{"RANK", "WORLD_SIZE", func() string {
			return cmp.Or(slurm, torchPrefix+strings.TrimPrefix(getenv("TORCHELASTIC_RUN_ID"), "none")+getenv("MASTER_ADDR")+"-"+getenv("MASTER_PORT"))
		}},
		{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", func() string { return "ompi-" + cmp.Or(getenv("PMIX_NAMESPACE"), getenv("OMPI_MCA_ess_base_jobid")) }},
		{"PMI_RANK", "PMI_SIZE", func() string { return cmp.Or(hydraID(), slurm, "mpich") }},
		{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", func() string { return cmp.Or(slurm, "slurm") }},
	} {
		if part, parts := number(l.part), number(l.parts); part >= 0 && part < parts && parts > 1 {
			return &capture.Job{ID: fileName(l.id()), Part: part, Parts: parts}
		}
	}
	return torchrunNode(getenv, command)
}

// parse returns -1 for anything but a count.
func parse(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > mostParts {
		return -1
	}
	return n
}

// hydraID is for MPICH's mpirun, which sets no variable that tells one run from another. Its proxies' arguments do.
func hydraID() string {
	const mostAncestors = 8
	for pid, n := os.Getppid(), 0; pid > 1 && n < mostAncestors; n++ {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // one that can't be read isn't the proxy
		if port := flagIn(strings.Split(string(text), "\x00"), "control-port"); port != "" {
			return "mpich-" + port
		}
		stat, _ := host.At("").Stat(pid)
		pid = stat.Parent
	}
	return ""
}

// flagIn returns the value of a long flag, in any of the ways that argparse takes it, or "".
func flagIn(args []string, name string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case strings.ReplaceAll(flag, "_", "-") != "--"+name:
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// torchrunNode is for a torchrun that is started on each node by hand, or by Kubernetes.
func torchrunNode(getenv func(string) string, command []string) *capture.Job {
	at := slices.IndexFunc(command, func(arg string) bool {
		return slices.Contains([]string{"torchrun", "torch.distributed.run", "torch.distributed.launch"}, filepath.Base(arg))
	})
	if at < 0 {
		return nil
	}
	own := command[at:]
	if script := slices.IndexFunc(own, func(arg string) bool { return strings.HasSuffix(arg, ".py") }); script > 0 {
		own = own[:script]
	}
	option := func(name string) string {
		return cmp.Or(flagIn(own, name), getenv("PET_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
	}
	least, most, _ := strings.Cut(option("nnodes"), ":")
	if max(parse(least), parse(most)) < 2 {
		return nil
	}
	id := torchPrefix + option("rdzv-id") + option("rdzv-endpoint") + option("master-addr") + "-" + option("master-port")
	job := &capture.Job{ID: fileName(id), Part: parse(option("node-rank")), Parts: max(parse(least), 1)}
	job.Parts = max(job.Parts, job.Part+1)
	return job
}

// fileName makes any text one short name.
func fileName(text string) string {
	const longest = 100
	name := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, text)
	return name[:min(len(name), longest)]
}
