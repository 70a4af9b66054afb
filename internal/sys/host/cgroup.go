package host

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// AvailableMemory returns what this process could still take: the least that the machine, its cgroup and those above
// that have left. It is nil if unknown.
func (h Host) AvailableMemory() *int64 {
	_, available := h.SystemMemory()
	for line := range strings.Lines(readText(h.Proc, "self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		files := cgroupFiles{"fs/cgroup", "memory.max", "memory.current", "inactive_file"}
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			files = cgroupFiles{"fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}
		} else if fields[1] != "" {
			continue
		}
		// A container may see only its own part of the tree, as the root.
		for group, done := path.Clean("/"+fields[2]), false; !done; group, done = path.Dir(group), group == "/" {
			if left := h.leftIn(files, group); left != nil && (available == nil || *left < *available) {
				available = left
			}
		}
	}
	return available
}

// cgroupFiles are one version's. cache is the key, in memory.stat, of what the kernel drops first.
type cgroupFiles struct{ mount, limit, usage, cache string }

func (h Host) leftIn(files cgroupFiles, group string) *int64 {
	number := func(text string) (int64, error) { return strconv.ParseInt(strings.TrimSpace(text), 10, 64) }
	limit, noLimit := number(readText(h.Sys, files.mount, group, files.limit))
	used, unknown := number(readText(h.Sys, files.mount, group, files.usage))
	if noLimit != nil || unknown != nil {
		return nil
	}
	for line := range strings.Lines(readText(h.Sys, files.mount, group, "memory.stat")) {
		if text, found := strings.CutPrefix(line, files.cache+" "); found {
			cache, _ := number(text)
			used -= min(cache, used)
		}
	}
	return new(max(limit-used, 0))
}
