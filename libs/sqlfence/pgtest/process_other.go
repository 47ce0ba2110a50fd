//go:build !linux

package pgtest

import "syscall"

func prepare(string) (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{}, nil }
