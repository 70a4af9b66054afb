package attach

import (
	"strings"
	"testing"
)

func TestForbiddenNamesWhatIsInTheWay(t *testing.T) {
	for f, want := range map[Forbidden]string{
		{YamaScope: 1}:                  "kernel.yama.ptrace_scope",
		{YamaScope: 3, Capable: true}:   "until the next boot",
		{YamaScope: 1, Contained: true}: "--cap-add SYS_PTRACE",
		{YamaScope: 1, OtherUser: true}: "another user's",
		{YamaScope: 2, Capable: true}:   "seccomp",
	} {
		if got := f.Error(); !strings.Contains(got, want) || !strings.Contains(got, "gpumem trace") {
			t.Errorf("%#v: %s", f, got)
		}
	}
}
