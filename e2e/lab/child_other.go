//go:build !linux

package lab

import "syscall"

// childAttributes keeps Ctrl-C from reaching a child before the lab can stop it.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
