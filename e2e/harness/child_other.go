//go:build !linux

package harness

import "syscall"

// childAttributes keeps Ctrl-C from reaching a child before the testbed can stop it.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
