package harness

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/harness/apiserver"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

const loopback = "127.0.0.1"

// Local is the [Env] of processes on this machine, on loopback. Its value is the folder that holds
// the built programs, usually a checkout's bin.
type Local string

// OwnFolder returns the Local for the folder of the running program.
func OwnFolder() (Local, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return Local(filepath.Dir(self)), err
}

// Prepare implements [Env].
func (Local) Prepare(*Testbed) {}

// IPs implements [Env].
func (Local) IPs() (harness, program string) { return loopback, loopback }

// RunsPods implements [Env].
func (Local) RunsPods() bool { return false }

// StartEtcd implements [Env] with members that run in this process.
func (Local) StartEtcd(b *Testbed, members int) EtcdFaults {
	b.StartEmbeddedEtcd(claimtest.Config{Members: members})
	return b.Etcd
}

// StartKubernetes implements [Env] with an API server for this testbed alone.
func (l Local) StartKubernetes(b *Testbed) {
	b.createNamespace(l.StartAPIServer(b.Scope, apiserver.Default))
}

// StartAPIServer starts an API server that stops with the scope. It takes the manifests and the
// server's binaries from the checkout whose bin is l.
func (l Local) StartAPIServer(s *Scope, mode apiserver.Mode) *apiserver.Server {
	server, err := apiserver.Start(s.Ctx, filepath.Dir(string(l)), mode)
	s.Must(err)
	s.Defer(func() { s.Must(server.Close()) })
	return server
}

// Launch implements [Env]. The program is a name in the folder, or an absolute path.
func (l Local) Launch(b *Testbed, c Command) (*os.Process, func() int) {
	if !filepath.IsAbs(c.Program) {
		c.Program = filepath.Join(string(l), c.Program)
	}
	path, err := exec.LookPath(c.Program)
	b.Require(err == nil, `%w; run "make build", and keep the programs in one folder`, err)
	cmd := exec.Command(path, c.Args...) //nolint:gosec,noctx // Our own program, which the testbed kills.
	// Drop the user's settings, which point at another etcd or collector.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "ETCDCTL_") || strings.HasPrefix(v, "TENURE_CONNECT_TO=") ||
			(len(c.TraceEnv) > 0 && strings.HasPrefix(v, "OTEL_"))
	}), c.TraceEnv...)
	cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = childAttributes(), c.Stdout, c.Stderr
	cmd.WaitDelay = time.Second // in case it leaves a child that holds its output open
	b.Must(cmd.Start())
	slog.Debug("started", "name", c.Name, "pid", cmd.Process.Pid, "command", cmd.String())
	return cmd.Process, func() int {
		_ = cmd.Wait() // The exit status reports the error.
		return cmd.ProcessState.ExitCode()
	}
}

// Reserve implements [Env]. It picks ports below the kernel's ephemeral range, so that they stay
// free while their server is stopped. The UDP port of the same number is held as a lock, which
// keeps other testbeds from picking the port.
func (Local) Reserve(b *Testbed, _ string, n int) (addresses []string) {
	var network net.ListenConfig
	for tries := 0; len(addresses) < n; tries++ {
		b.Require(tries < 1000, "found no free port")
		address := fmt.Sprintf("%s:%d", loopback, 20000+rand.N(12000)) //nolint:gosec // It is not a secret.
		lock, err := network.ListenPacket(b.Ctx, "udp", address)
		if err != nil {
			continue
		}
		b.Defer(func() { _ = lock.Close() })
		if trial, err := network.Listen(b.Ctx, "tcp", address); err == nil && trial.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
