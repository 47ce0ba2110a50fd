// Package etcdflags gives a program etcdctl's connection flags, with their
// ETCDCTL_* variables, and a client that suits claims and elections.
package etcdflags

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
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

// Under returns the etcd key of a path under the prefix.
func (c Config) Under(path string) string { return strings.TrimRight(c.Prefix, "/") + "/" + path }
