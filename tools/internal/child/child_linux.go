package child

import "syscall"

// On Linux, the kernel kills the command if this process dies. It does not kill the command's
// children.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
