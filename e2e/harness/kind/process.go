package kind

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

// findProcess returns the one process of a container. If that has ended, it returns the zero
// Process, whose Signal returns an error.
func findProcess(containerID string) (*os.Process, error) {
	_, id, _ := strings.Cut(containerID, "://")
	if id == "" {
		return nil, fmt.Errorf("%q is not a container id", containerID)
	}
	paths, err := filepath.Glob("/proc/[0-9]*/cgroup")
	for _, path := range paths {
		if groups, _ := os.ReadFile(path); bytes.Contains(groups, []byte(id)) { //nolint:gosec // A file in /proc.
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return os.FindProcess(pid)
		}
	}
	return &os.Process{}, err
}

// BlockPort drops the packets that reach a process's pod from or to a TCP port, so it does not matter
// which end opened the connection. The rules are in the pod's network namespace, and go away with it.
func BlockPort(pid int, port string) (unblock func() error, err error) {
	edit := func(verb string) error {
		for _, end := range []string{"--dport", "--sport"} {
			// Use the node's nsenter and iptables, because our image has neither.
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
