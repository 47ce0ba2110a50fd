package job

import (
	"errors"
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

// A search is the result of one look at the machine's processes.
type search struct {
	found []process // parents come first
	// groups are the process groups that have no members but those.
	groups map[int]bool
}

// kill signals whole groups first, which cannot miss a member that forks and exits meanwhile. It returns a
// process that it is not allowed to kill, or 0.
func (s search) kill() (denied int) {
	for group := range s.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL) // The signal to each member reports any failure.
	}
	for _, p := range s.found {
		if errors.Is(p.signal(syscall.SIGKILL), syscall.EPERM) {
			denied = p.pid
		}
	}
	return denied
}

// descendants finds the descendants of root. Where orphans are not adopted, it also finds the members of
// group with theirs. That is a group of the job's own, or 0. It leaves out the spared processes and their descendants.
func descendants(root, group int, spared []process) search {
	s, children, outside := search{groups: map[int]bool{}}, map[int][]process{}, map[int]int{}
	for _, p := range listProcesses() {
		if outside[p.group]++; group != 0 && p.group == group && !adoptsOrphans {
			p.parent = root
		}
		if !slices.ContainsFunc(spared, p.is) {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for parents := []int{root}; len(parents) > 0; parents = parents[1:] {
		for _, p := range children[parents[0]] {
			s.found, parents = append(s.found, p), append(parents, p.pid)
			if outside[p.group]--; outside[p.group] == 0 && p.group > 1 {
				s.groups[p.group] = true
			}
		}
		delete(children, parents[0])
	}
	return s
}
