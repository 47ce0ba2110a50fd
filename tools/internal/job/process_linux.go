package job

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = true

// adoptOrphans makes this process the parent of any descendant whose own parent ends.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// executable returns a path that still leads to this very program after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// commandAttributes has the kernel kill the command itself if both the supervisor and its caller are killed.
func commandAttributes(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group, Pdeathsig: syscall.SIGKILL}
}

func listProcesses() (all []process) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil // The next search tries again.
	}
	defer proc.Close()
	entries, _ := proc.Readdirnames(-1)
	// Read the last first: those are most often the newest, which may be about to fork and exit.
	for _, entry := range slices.Backward(entries) {
		if pid, err := strconv.Atoi(entry); err == nil {
			if p, ok := readProcess(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// readProcess parses the line that proc_pid_stat(5) describes.
func readProcess(pid int) (p process, ok bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // It may have ended.
	// The second field is the program's name in parentheses, and can contain anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return p, false
	}
	p.pid = pid
	_, err := fmt.Sscan(fields[1]+" "+fields[2]+" "+fields[19], &p.parent, &p.group, &p.started)
	return p, err == nil
}
