package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const loopback = "127.0.0.1"

// A machine is the site of local processes, on loopback.
type machine struct {
	programs Programs

	mu    sync.Mutex
	locks []net.PacketConn
}

func (m *machine) IPs() (ours, theirs string) { return loopback, loopback }

func (m *machine) Start(c Command) (Handle, error) {
	path, err := m.programs.Path(c.Program)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, c.Args...) //nolint:gosec,noctx // Our own program, which Lab.Close ends.
	// The user's settings are for another etcd.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "ETCDCTL_") || strings.HasPrefix(v, "TENURE_CONNECT_TO=") || (len(c.Env) > 0 && strings.HasPrefix(v, "OTEL_"))
	}), c.Env...)
	cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = childAttributes(), c.Stdout, c.Stderr
	cmd.WaitDelay = time.Second // in case it leaves a child with the pipes
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	slog.Debug("started", "name", c.Name, "pid", cmd.Process.Pid, "command", cmd.String())
	return child{cmd}, nil
}

type child struct{ cmd *exec.Cmd }

func (c child) PID() int                      { return c.cmd.Process.Pid }
func (c child) Signal(s syscall.Signal) error { return c.cmd.Process.Signal(s) }

func (c child) Wait() int {
	_ = c.cmd.Wait() // The status reports it.
	return c.cmd.ProcessState.ExitCode()
}

// Reserve picks ports below the kernel's own range, so that they stay free while a server
// there is stopped. Each one's UDP twin is held as a lock against other labs.
func (m *machine) Reserve(ctx context.Context, _ string, n int) (addresses []string, err error) {
	var network net.ListenConfig
	m.mu.Lock()
	defer m.mu.Unlock()
	for tries := 0; len(addresses) < n; tries++ {
		if tries == 1000 {
			return nil, errors.New("found no free port")
		}
		address := fmt.Sprintf("%s:%d", loopback, 20000+rand.N(12000)) //nolint:gosec // It is not a secret.
		lock, err := network.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		m.locks = append(m.locks, lock)
		if trial, err := network.Listen(ctx, "tcp", address); err == nil && trial.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func (m *machine) Close() {
	for _, lock := range m.locks {
		_ = lock.Close()
	}
}
