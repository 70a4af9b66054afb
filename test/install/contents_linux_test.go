//go:build dist

package install

import (
	"archive/zip"
	"debug/buildinfo"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/cli"
	"github.com/gpumem/gpumem/internal/testrig"
)

// platforms returns those that make built, as file names have them.
func platforms(t *testing.T) []string {
	built := strings.Fields(strings.ReplaceAll(os.Getenv("PLATFORMS"), "/", "_"))
	if len(built) == 0 {
		t.Fatal(`PLATFORMS isn't set: run "make install-check"`)
	}
	return built
}

func TestChecksumsCoverEveryFile(t *testing.T) {
	t.Parallel()
	check := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	check.Dir = testrig.Path(t, "build/dist")
	log := testrig.Output(t, check)
	packages := map[string][]string{"linux_amd64": {"*_amd64.deb", "*.x86_64.rpm", "*_x86_64.whl"}, "linux_arm64": {"*_arm64.deb", "*.aarch64.rpm", "*_aarch64.whl"}}
	for _, platform := range platforms(t) {
		archive := "*_" + platform + ".tar.gz"
		if strings.HasPrefix(platform, "windows") {
			archive = "*_" + platform + ".zip"
		}
		for _, pattern := range append(packages[platform], archive) {
			contains(t, log, filepath.Base(released(t, pattern))+": OK")
		}
	}
}

func TestArchivesHoldTheirSystemsProgramsAndNotices(t *testing.T) {
	t.Parallel()
	for _, platform := range platforms(t) {
		prefix := t.TempDir()
		system, arch, _ := strings.Cut(platform, "_")
		if system == "windows" {
			path := released(t, "*_"+platform+".zip")
			archive, err := zip.OpenReader(path)
			testrig.Must(t, err)
			testrig.Must(t, errors.Join(os.CopyFS(prefix, archive), archive.Close()))
			prefix = filepath.Join(prefix, strings.TrimSuffix(filepath.Base(path), ".zip"))
		} else {
			unpack(t, platform, prefix)
		}
		programs, _ := filepath.Glob(filepath.Join(prefix, "bin/*"))
		if len(programs) != 2 {
			t.Errorf("%s has %v", platform, programs)
		}
		notices := string(testrig.Read(t, filepath.Join(prefix, "share/doc/gpumem/THIRD_PARTY_NOTICES")))
		for _, program := range programs {
			info, err := buildinfo.ReadFile(program)
			testrig.Must(t, err)
			contains(t, info.String(), "GOOS="+system, "GOARCH="+arch)
			for _, module := range info.Deps {
				if !strings.Contains(notices, "\n"+module.Path+"\n") {
					t.Errorf("%s has no notice for %s", platform, module.Path)
				}
			}
		}
	}
}

func TestManualsAndCompletions(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	unpack(t, "linux_amd64", prefix)
	manual := func(name string) string {
		return run(t, "man", "-E", "ascii", "-M", filepath.Join(prefix, "share/man"), name)
	}
	contains(t, manual("gpumem-exporter"), "NAME gpumem-exporter - Serve", "--web.listen-address")
	for _, cmd := range append(cli.Command().Commands(), cli.Command()) {
		if cmd.Runnable() && !cmd.Hidden {
			contains(t, manual(strings.ReplaceAll(cmd.CommandPath(), " ", "-")), cmd.UseLine(), cmd.Long, cmd.Flags().FlagUsages())
		}
	}
	for _, program := range []string{"gpumem", "gpumem-exporter"} {
		script := filepath.Join(prefix, "share/bash-completion/completions", program)
		contains(t, run(t, "bash", "-c", `source "$0" && complete -p "$1"`, script, program), "-F _")
	}
}
