package ranks

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/testrig"
)

// Its daemons take no password, so they listen only on loopback, and only for the length of the test.
const slurmConf = `ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[2]d
SlurmdPort=%[3]d
SlurmUser=%[4]s
SlurmdUser=%[4]s
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=%[5]s
SlurmdSpoolDir=%[5]s
SlurmctldPidFile=%[5]s/ctld.pid
SlurmdPidFile=%[5]s/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=%[1]s NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
`

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}

// startSlurm returns what a script must begin with, to use it.
func startSlurm(s site) string {
	state, err := os.MkdirTemp("", "slurm") // its sockets' paths must be short
	testrig.Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(state) })
	me, err := user.Current()
	testrig.Must(s, err)
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	conf := filepath.Join(state, "slurm.conf")
	testrig.Write(s, conf, fmt.Appendf(nil, slurmConf, host, freePort(s.T), freePort(s.T), me.Username, state))
	for _, daemon := range []string{"/usr/sbin/slurmctld", "/usr/sbin/slurmd"} {
		cmd := exec.Command(testrig.Tool(s, daemon), "-D", "-f", conf)
		cmd.Env = append(os.Environ(), "SLURM_CONF="+conf)
		testrig.Start(s, cmd)
	}
	use := "export SLURM_CONF=" + conf + "; "
	s.Cleanup(func() { _ = s.Command("sh", "-c", use+"scancel --partition=all").Run() })
	testrig.Eventually(s, func() (bool, string) {
		said, _ := s.Command("sh", "-c", use+"sinfo --noheader --format=%T").CombinedOutput()
		return string(said) == "idle\n", string(said)
	})
	return use
}

func TestSlurm(t *testing.T) {
	s := newSite(t)
	use := startSlurm(s)
	s.hasOneSummary(s.expect(0, use+"srun -n 4 gpumem trace -o run.gpumem -- ./rank 1:gather", "rank 1: holds 2.00 GiB more", "4 ranks"))
	s.report("run.gpumem", 0, 1, 2, 3)

	// A batch script has SLURM_PROCID too, and is no rank.
	s.expect(0, use+"sbatch --wait -n 4 --wrap 'gpumem trace -q -o alone.gpumem -- ./rank' && gpumem report alone.gpumem --fail-on any && echo alone.*", ": PID [0-9]+ on GPU 0", "alone.gpumem$")

	srun := s.Command("sh", "-c", use+"exec srun -n 4 --job-name=doomed --output=doomed.log gpumem trace -o run.gpumem -- ./rank 2:hang")
	testrig.Start(t, srun)
	testrig.Eventually(t, func() (bool, string) {
		said, _ := s.Command("sh", "-c", "cat doomed.log; gpumem report run.gpumem").CombinedOutput()
		return strings.Contains(string(said), "hanging") && strings.Contains(string(said), "finished   0-1, 3"), string(said)
	})
	s.expect(0, use+"scancel --signal=KILL $(squeue --noheader --name=doomed --format=%i).0")
	_ = srun.Wait() // it fails
	if r := s.report("run.gpumem", 0, 1, 2, 3); !r.Partial || !slices.Equal(r.Job.Cut, []int{2}) || len(r.Findings) > 0 {
		t.Errorf("got %+v", r)
	}
	s.expect(1, "gpumem report run.gpumem --max-peak 40GiB", "recording of rank 2 was cut short")
}
