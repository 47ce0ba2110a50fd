package harness

import "syscall"

// childAttributes keeps Ctrl-C from reaching a child before the testbed can stop it,
// and has the kernel kill the child if this process is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
