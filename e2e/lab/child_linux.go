package lab

import "syscall"

// childAttributes keeps Ctrl-C from reaching a child before the lab can stop it,
// and takes the child along if this process is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
