package job

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// On macOS, orphans go to launchd.
const adoptsOrphans = false

func adoptOrphans() error { return nil }

func executable() (string, error) { return os.Executable() }

func commandAttributes(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}

func listProcesses() (all []process) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // If it fails, the next search tries again.
	for i := range infos {
		all = append(all, processOf(&infos[i]))
	}
	return all
}

func readProcess(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return processOf(info), true
}

func processOf(info *unix.KinfoProc) process {
	return process{pid: int(info.Proc.P_pid), parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), started: info.Proc.P_starttime.Nano()}
}
