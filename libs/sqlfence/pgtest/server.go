// Package pgtest starts a real PostgreSQL server for tests, from the programs that are installed on
// the machine. The server listens only on a Unix socket in a private temporary directory.
package pgtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A Server is a running PostgreSQL. It asks for no passwords, and does not flush its data to disk.
type Server struct {
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start creates a database cluster, and returns once its server accepts connections. The server runs
// until [Server.Close], even if ctx ends. On Linux, root runs it as the user nobody.
func Start(ctx context.Context) (_ *Server, err error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pg") // The name is short, because a socket's path must be.
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, exited: make(chan struct{})}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("start PostgreSQL: %w", err), s.Close())
		}
	}()
	attributes, err := prepare(dir)
	if err != nil {
		return nil, err
	}
	command := func(ctx context.Context, program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(bin, program), args...) //nolint:gosec // PostgreSQL's own programs.
		cmd.Dir, cmd.SysProcAttr, cmd.Env = dir, attributes, append(os.Environ(), "LC_ALL=C")
		return cmd
	}
	if output, err := command(ctx, "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}

	var log bytes.Buffer
	server := command(context.WithoutCancel(ctx), "postgres", "-D", "data", "-k", dir, "-p", "5432",
		"-c", "listen_addresses=", "-c", "fsync=off", "-c", "max_connections=300", "-c", "log_min_messages=fatal")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		return nil, err
	}
	s.cmd = server
	go func() { _ = server.Wait(); close(s.exited) }()
	for command(ctx, "pg_isready", "-d", s.URL("postgres", "postgres")).Run() != nil {
		select {
		case <-s.exited:
			return nil, fmt.Errorf("the server exited:\n%s", &log)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return s, nil
}

// URL returns a connection string. A new server has the superuser "postgres" and the database "postgres".
func (s *Server) URL(role, database string) string {
	query := url.Values{"host": {s.dir}, "port": {"5432"}, "user": {role}, "sslmode": {"disable"}}
	return "postgres:///" + url.PathEscape(database) + "?" + query.Encode()
}

// Close stops the server, waits for it, and deletes its data.
func (s *Server) Close() error {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(syscall.SIGQUIT) // It fails only if the server has already exited.
		<-s.exited
	}
	return os.RemoveAll(s.dir)
}

// findPrograms returns the folder of the initdb on PATH, or else that of Debian's newest version.
func findPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb"); len(found) > 0 {
		return filepath.Dir(slices.Max(found)), nil
	}
	return "", errors.New(`PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql: ` +
		`run "apt-get install postgresql", or "brew install postgresql" and put its bin folder on PATH`)
}
