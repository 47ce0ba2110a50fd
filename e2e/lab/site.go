package lab

import (
	"context"
	"io"
	"syscall"
)

// A Site is where a lab's programs run: on this machine, or as pods.
type Site interface {
	Start(Command) (Handle, error)
	// Reserve returns host:port addresses that lead to the process of a name, whenever one runs.
	Reserve(ctx context.Context, name string, n int) ([]string, error)
	// IPs returns this process's address, and what in a program's arguments stands for its own.
	IPs() (ours, theirs string)
	// Close frees what was reserved.
	Close()
}

// A Command is a program to start.
type Command struct {
	Name, Program string
	Args          []string
	// Env replaces the OTEL_* variables, unless it is empty.
	Env            []string
	Stdout, Stderr io.Writer
}

// A Handle is a site's hold on a process.
type Handle interface {
	PID() int
	Signal(syscall.Signal) error
	// Wait returns the exit status once all output is written. It is called once.
	Wait() int
}
