package pgtest

import (
	"os"
	"syscall"
)

// prepare returns the attributes of PostgreSQL's processes, and makes dir theirs. The kernel stops them
// if the test is killed.
func prepare(dir string) (*syscall.SysProcAttr, error) {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return attributes, nil
	}
	const nobody = 65534 // PostgreSQL refuses to run as root.
	attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return attributes, os.Chown(dir, nobody, nobody)
}
