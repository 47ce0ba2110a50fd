package job

import (
	"os"
	"slices"
	"syscall"
)

// A process is known by its id and its start time, because the id alone is used again.
type process struct {
	pid, parent, group int
	started            int64
}

func (p process) is(other process) bool { return p.pid == other.pid && p.started == other.started }

// signal never reaches a later process with the same id. On Linux that is exact, because the handle
// refers to one process. On macOS the id could be used again between the check and the signal.
func (p process) signal(signal syscall.Signal) error {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return err
	}
	defer handle.Release() //nolint:errcheck // It only closes a descriptor.
	if now, ok := readProcess(p.pid); !ok || !p.is(now) {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
}

// descendants returns the descendants of root and, unless group is 0, the members of that process group
// with theirs. It leaves out the spared processes and their descendants. Parents come first.
func descendants(root, group int, spared []process) (found []process) {
	children := map[int][]process{}
	for _, p := range listProcesses() {
		if group != 0 && p.group == group && !adoptsOrphans {
			p.parent = root
		}
		if !slices.ContainsFunc(spared, p.is) {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for parents := []int{root}; len(parents) > 0; parents = parents[1:] {
		for _, p := range children[parents[0]] {
			found, parents = append(found, p), append(parents, p.pid)
		}
		delete(children, parents[0])
	}
	return found
}
