package testrig

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Libtorch returns the path of the CUDA library of python3's PyTorch.
func Libtorch(t testing.TB) string {
	t.Helper()
	origin, err := exec.Command("python3", "-c", "import importlib.util as u; print(u.find_spec('torch').origin)").Output()
	Must(t, err)
	return filepath.Join(filepath.Dir(strings.TrimSpace(string(origin))), "lib", "libtorch_cuda.so")
}

// InstallTorch adds stand-ins for PyTorch's libraries, and fake_torch.py, which loads them.
func (m Machine) InstallTorch() {
	for library, flags := range map[string][]string{"libc10.so": nil, "libc10_cuda.so": {"-DALLOCATOR"}} {
		m.File(library, string(Read(m.t, Compile(m.t, "agent/testdata/c10.c", append(flags, "-shared", "-fPIC")...))))
	}
	m.File("fake_torch.py", string(Read(m.t, Path(m.t, "agent/testdata/fake_torch.py"))))
}
