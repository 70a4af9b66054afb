// Package testrig builds the fake drivers and fixture programs that tests run.
package testrig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Skip skips a test that lacks something, except in CI, where it fails.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Rounds returns how many of a stress test's rounds to run: all, or with -short a fifth.
func Rounds(all int) int {
	if testing.Short() {
		return all / 5
	}
	return all
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "%s isn't installed", name)
	}
	return path
}

// Path returns the absolute form of a path in the repository, found from the working directory.
func Path(t testing.TB, name string) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatal("tests must run inside the repository")
	return ""
}

var startDir, _ = os.Getwd()

// Compile builds one source file of the repository, C or CUDA, and returns the
// result's path. Results are kept under build/, keyed by all that went into them.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		Skip(t, "fixtures are built for Linux only")
	}
	source = Path(t, source)
	command := []string{"cc", "-g", "-O1", "-Wall", "-Wextra", "-Werror"}
	if filepath.Ext(source) == ".cu" {
		command = []string{"nvcc", "-ccbin", Tool(t, "g++")}
	}
	command = append(append(command, source), flags...)
	key := sha256.New()
	key.Write([]byte(strings.Join(command, "\x00")))
	headers, _ := filepath.Glob(filepath.Join(filepath.Dir(source), "*.h"))
	for _, input := range append(headers, source) {
		key.Write(Read(t, input))
	}
	name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	output := Path(t, fmt.Sprintf("build/fixtures/%x/%s", key.Sum(nil)[:8], name))
	if _, err := os.Stat(output); err == nil {
		return output
	}
	Must(t, os.MkdirAll(filepath.Dir(output), 0o755))
	scratch, err := os.MkdirTemp(filepath.Dir(output), "")
	Must(t, err)
	defer func() { _ = os.RemoveAll(scratch) }()
	fresh := filepath.Join(scratch, name)
	Output(t, exec.Command(Tool(t, command[0]), append(command[1:], "-o", fresh)...))
	if err := os.Link(fresh, output); !os.IsExist(err) { // another test may already be running its own
		Must(t, err)
	}
	return output
}

// Read returns a file's content.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return data
}

// Write replaces a file in one step, making its directory if need be.
func Write(t testing.TB, path string, content []byte) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path+".new", content, 0o644))
	Must(t, os.Rename(path+".new", path))
}
