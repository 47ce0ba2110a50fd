package pods

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// findProcess returns the one process of a container, or nil if that has ended.
func findProcess(containerID string) (*os.Process, error) {
	_, id, _ := strings.Cut(containerID, "://")
	if id == "" {
		return nil, fmt.Errorf("%q is no container id", containerID)
	}
	paths, err := filepath.Glob("/proc/[0-9]*/cgroup")
	for _, path := range paths {
		if groups, _ := os.ReadFile(path); bytes.Contains(groups, []byte(id)) { //nolint:gosec // It is the kernel's.
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return os.FindProcess(pid)
		}
	}
	return nil, err
}

// Cut drops all that reaches a process's pod on connections to a TCP port, whichever end
// opened them. The rules are in the pod's own network namespace, and go with it.
func Cut(pid int, port string) (heal func() error, err error) {
	edit := func(verb string) error {
		for _, end := range []string{"--dport", "--sport"} {
			// The programs are the node's: our image has none.
			cmd := &exec.Cmd{
				Path: "/usr/bin/nsenter", Dir: "/", Env: []string{"PATH=/usr/sbin:/sbin"}, SysProcAttr: &syscall.SysProcAttr{Chroot: "/proc/1/root"},
				Args: []string{"nsenter", "--net", "--target", strconv.Itoa(pid), "iptables", "--wait", verb, "INPUT", "-p", "tcp", end, port, "-j", "DROP"},
			}
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%v: %w: %s", cmd.Args, err, output)
			}
		}
		return nil
	}
	return func() error { return edit("--delete") }, edit("--append")
}
