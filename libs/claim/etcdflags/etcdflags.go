// Package etcdflags gives a program etcdctl's connection flags, with their
// ETCDCTL_* variables, and a client that suits claims and elections.
package etcdflags

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Config holds the values of the flags.
type Config struct {
	Endpoints         []string
	CACert, Cert, Key string
	// User is a name, or name:password if Password is empty.
	User, Password string
	DialTimeout    time.Duration
	// Prefix is the root of the program's keys. etcdctl has no such setting,
	// so it has no variable.
	Prefix string
	// DialOptions have no flag, and come after the defaults.
	DialOptions []grpc.DialOption
}

// AddFlags defines the flags in fs.
func (c *Config) AddFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&c.Endpoints, "endpoints", []string{"127.0.0.1:2379"}, "etcd client addresses or URLs")
	fs.StringVar(&c.CACert, "cacert", "", "CA bundle that verifies etcd")
	fs.StringVar(&c.Cert, "cert", "", "client certificate to show to etcd")
	fs.StringVar(&c.Key, "key", "", "key of --cert")
	fs.StringVar(&c.User, "user", "", "etcd user, as name or name:password")
	fs.StringVar(&c.Password, "password", "", "password of --user")
	fs.DurationVar(&c.DialTimeout, "dial-timeout", 2*time.Second, "how long to wait for etcd at start-up")
	fs.StringVar(&c.Prefix, "prefix", "/tenure", "root of the keys in etcd")
}

// ApplyEnv sets each flag that was not given from its ETCDCTL_* variable. Call
// it after parsing fs.
func ApplyEnv(fs *pflag.FlagSet) error {
	user, _ := fs.GetString("user")
	for _, name := range []string{"endpoints", "cacert", "cert", "key", "user", "password", "dial-timeout"} {
		variable := "ETCDCTL_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		given := fs.Changed(name) || (name == "password" && strings.Contains(user, ":"))
		if value := os.Getenv(variable); value != "" && !given {
			if err := fs.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

// Validate refuses settings that cannot work, naming the flag.
func (c Config) Validate() error {
	var errs []error
	if len(c.Endpoints) == 0 {
		errs = append(errs, errors.New("--endpoints must not be empty"))
	}
	for _, endpoint := range c.Endpoints {
		if err := c.checkEndpoint(endpoint); err != nil {
			errs = append(errs, fmt.Errorf("--endpoints: %q %w", endpoint, err))
		}
	}
	if (c.Cert == "") != (c.Key == "") {
		errs = append(errs, errors.New("--cert and --key must be given together"))
	}
	if user, password := c.credentials(); (user == "") != (password == "") {
		errs = append(errs, errors.New("--user and --password must be given together, or as --user name:password"))
	}
	if c.DialTimeout <= 0 {
		errs = append(errs, errors.New("--dial-timeout must be positive"))
	}
	if !strings.HasPrefix(c.Prefix, "/") || len(c.Prefix) > 1024 {
		errs = append(errs, errors.New("--prefix must start with / and have at most 1024 bytes"))
	}
	return errors.Join(errs...)
}

func (c Config) checkEndpoint(endpoint string) error {
	if strings.HasPrefix(endpoint, "unix:") || strings.HasPrefix(endpoint, "unixs:") {
		return nil
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "//" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err == nil {
		_, _, err = net.SplitHostPort(u.Host)
	}
	switch {
	case err != nil || u.Port() == "" || (u.Scheme != "" && u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("must be host:port, or an http or https URL with a port")
	case u.Scheme == "http" && c.CACert+c.Cert != "":
		// etcd's client would drop the certificates without a word.
		return errors.New("is plain http, but --cacert or --cert asks for TLS")
	default:
		return nil
	}
}

func (c Config) credentials() (user, password string) {
	if c.Password != "" {
		return c.User, c.Password
	}
	user, password, _ = strings.Cut(c.User, ":")
	return user, password
}

// Dial returns a client once a member has answered, or an error that names the
// cause within the dial timeout. The client logs nothing, drops a silent
// connection, reconnects within a quarter of a second of etcd's return, and sends
// each call's trace context.
func (c Config) Dial(ctx context.Context) (*clientv3.Client, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	cfg, err := clientv3.NewClientConfig(&clientv3.ConfigSpec{
		Endpoints:   c.Endpoints,
		DialTimeout: c.DialTimeout,
		// gRPC allows no shorter time, and etcd none below 5s.
		KeepAliveTime:    10 * time.Second,
		KeepAliveTimeout: 3 * time.Second,
		Secure:           &clientv3.SecureConfig{Cacert: c.CACert, Cert: c.Cert, Key: c.Key, InsecureTransport: true},
	}, zap.NewNop())
	if err != nil {
		return nil, fmt.Errorf("--cacert, --cert, --key: %w", err)
	}
	cfg.Logger = zap.NewNop()
	cfg.DialOptions = append([]grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
		MinConnectTimeout: 5 * time.Second,
	}), grpc.WithChainUnaryInterceptor(sendTraceContext)}, c.DialOptions...)

	// Reach etcd before logging in: the client reports a failed login on a dead
	// connection as a bare time-out.
	client, err := clientv3.New(*cfg)
	if err == nil {
		err = reach(ctx, client, c.DialTimeout)
	}
	if user, password := c.credentials(); err == nil && user != "" {
		_ = client.Close() // It only reports that its context is now cancelled.
		cfg.Username, cfg.Password = user, password
		client, err = clientv3.New(*cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to etcd at %s: %w", strings.Join(c.Endpoints, ","), err)
	}
	return client, nil
}

// reach waits for a connection, and closes the client if there is none.
func reach(ctx context.Context, client *clientv3.Client, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// gRPC's error says why it could not connect; the etcd client's would not.
	err := client.ActiveConnection().Invoke(ctx, "/etcdserverpb.Maintenance/Status",
		&pb.StatusRequest{}, &pb.StatusResponse{}, grpc.WaitForReady(true))
	if err != nil && ctx.Err() != nil {
		_ = client.Close()
		return dialError(status.Convert(err).Message())
	}
	return nil
}

// A dialError is gRPC's account of why it has no connection. It gives only text.
type dialError string

func (e dialError) Error() string { return string(e) }

// Unreachable reports whether [Config.Dial] failed in a way that waiting may mend,
// unlike a wrong setting, certificate or password.
func Unreachable(err error) bool {
	var failure dialError
	if errors.As(err, &failure) {
		return !strings.Contains(string(failure), "certificate")
	}
	var refusal rpctypes.EtcdError // of the login, which needs a quorum
	return errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.FailedPrecondition ||
		(errors.As(err, &refusal) && (refusal.Code() == codes.Unavailable || refusal.Code() == codes.FailedPrecondition))
}
