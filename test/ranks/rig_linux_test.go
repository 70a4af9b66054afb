package ranks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

const mib = 1 << 20

// site is a fake machine with four GPUs, and rank.c as ./rank.
type site struct {
	*testing.T
	testrig.Machine
}

var agentBuilt sync.Once

func newSite(t *testing.T) site {
	t.Parallel()
	s := site{t, testrig.NewMachine(t, strings.Repeat("gpu\n", 4))}
	s.InstallCUDA()
	testrig.Must(t, os.Symlink(testrig.Compile(t, "test/ranks/testdata/rank.c", "-ldl"), filepath.Join(s.Root, "rank")))
	agentBuilt.Do(func() { s.expect(0, "gpumem trace -q -o warm -- true && rm warm") })
	return s
}

// expect runs a shell script, checks its status and that its output matches each pattern, and returns the output.
func (s site) expect(status int, script string, patterns ...string) string {
	s.Helper()
	cmd := s.Command("sh", "-c", script)
	output, _ := cmd.CombinedOutput()
	s.Logf("$ %s\n%s", script, output[:min(len(output), 3000)])
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.Fatalf("the status is %d, want %d", got, status)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(string(output)), " ")) {
			s.Errorf("nothing matches %q", pattern)
		}
	}
	return string(output)
}

func (s site) hasOneSummary(output string) {
	s.Helper()
	if n := strings.Count(output, "next: gpumem"); n != 1 {
		s.Errorf("%d summaries", n)
	}
}

type report struct {
	Partial  bool
	Findings []struct {
		Kind, Site string
		Rank       int
		Ranks      []int
		Bytes      int64
	}
	Job struct {
		Missing []int `json:"missing_ranks"`
		Cut     []int `json:"cut_ranks"`
	}
	Processes []struct {
		Rank int
		Host string
	}
}

// report checks which ranks it has.
func (s site) report(arguments string, ranks ...int) (r report) {
	s.Helper()
	testrig.Must(s, json.Unmarshal([]byte(testrig.Output(s, s.Command("sh", "-c", "gpumem report --json "+arguments))), &r))
	host, _ := os.Hostname()
	var got []int
	for _, p := range r.Processes {
		got = append(got, p.Rank)
		if p.Host != host {
			s.Errorf("rank %d is on %q", p.Rank, p.Host)
		}
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), ranks) {
		s.Errorf("%s has ranks %v, want %v", arguments, got, ranks)
	}
	return r
}
