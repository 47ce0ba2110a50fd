// Package etcdflags gives a program etcdctl's connection flags, with their
// ETCDCTL_* variables, and a client that suits claims and elections.
package etcdflags

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
)

// The defaults. The first two are etcdctl's.
const (
	defaultEndpoint    = "127.0.0.1:2379"
	defaultDialTimeout = 2 * time.Second
	defaultPrefix      = "/tenure"
)

// Config holds the values of the flags. It can also be built by hand, and the zero
// value reaches an etcd on this machine: see [Config.WithDefaults].
type Config struct {
	// Endpoints are host:port, or URLs. Surrounding spaces and blank entries are ignored.
	Endpoints         []string
	CACert, Cert, Key string
	// User is a name, or name:password if Password is empty.
	User, Password string
	DialTimeout    time.Duration
	// Prefix is the root of the program's keys. etcdctl has no such setting, so it has no ETCDCTL_*
	// variable.
	Prefix string
	// DialOptions have no flag, and come after the defaults.
	DialOptions []grpc.DialOption
	// ReloadCACert has no flag. It makes the client read CACert again for each connection, as it does
	// Cert and Key, so that it outlasts a change of authority. The client then never uses plain
	// http, not even for an http URL that is passed to its Status or Dial method.
	ReloadCACert bool

	// hasFlags means that AddFlags has set the defaults, so a zero value came from the user.
	hasFlags bool
}

// WithDefaults returns c with its endpoints trimmed, and with the flags' defaults for a nil
// Endpoints, a zero DialTimeout and an empty Prefix. The other methods call it themselves. After
// [Config.AddFlags] it fills nothing in, so that --endpoints="$UNSET" is refused and does not reach
// some other etcd.
func (c Config) WithDefaults() Config {
	if !c.hasFlags {
		if c.Endpoints == nil {
			c.Endpoints = []string{defaultEndpoint}
		}
		c.DialTimeout, c.Prefix = cmp.Or(c.DialTimeout, defaultDialTimeout), cmp.Or(c.Prefix, defaultPrefix)
	}
	c.Endpoints = trim(c.Endpoints)
	return c
}

// trim removes the space around each entry, and drops blank entries. It never returns nil, because
// nil Endpoints stand for the default.
func trim(list []string) []string {
	trimmed := []string{}
	for _, entry := range list {
		if entry = strings.TrimSpace(entry); entry != "" {
			trimmed = append(trimmed, entry)
		}
	}
	return trimmed
}

// TrimList removes the space around each entry of a parsed string-slice flag, and its
// blank entries, as [ApplyEnv] does for --endpoints. It leaves any other flag alone.
func TrimList(flag *pflag.Flag) {
	if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Value.Type() == "stringSlice" {
		_ = list.Replace(trim(list.GetSlice())) // Any text is a valid entry.
	}
}

// AddFlags defines the flags in fs.
func (c *Config) AddFlags(fs *pflag.FlagSet) {
	c.hasFlags = true
	fs.StringSliceVar(&c.Endpoints, "endpoints", []string{defaultEndpoint}, "etcd client addresses or URLs")
	fs.StringVar(&c.CACert, "cacert", "", "CA bundle that verifies etcd")
	fs.StringVar(&c.Cert, "cert", "", "client certificate to show to etcd")
	fs.StringVar(&c.Key, "key", "", "key of --cert")
	fs.StringVar(&c.User, "user", "", "etcd user, as name or name:password")
	fs.StringVar(&c.Password, "password", "", "password of --user")
	fs.DurationVar(&c.DialTimeout, "dial-timeout", defaultDialTimeout, "how long to wait for etcd at start-up")
	fs.StringVar(&c.Prefix, "prefix", defaultPrefix, "root of the keys in etcd")
}

// ApplyEnv takes the value of each flag that was not given from that flag's ETCDCTL_* variable, and
// trims the endpoints. Call it after parsing fs.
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
	if endpoints := fs.Lookup("endpoints"); endpoints != nil {
		TrimList(endpoints)
	}
	return nil
}

// Validate refuses settings that cannot work, naming the flag.
func (c Config) Validate() error {
	c = c.WithDefaults()
	var errs []error
	if len(c.Endpoints) == 0 {
		errs = append(errs, errors.New("--endpoints must not be empty"))
	}
	for _, endpoint := range c.Endpoints {
		if err := c.checkEndpoint(endpoint); err != nil {
			errs = append(errs, fmt.Errorf("--endpoints: %.200q %w", endpoint, err))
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

// splitEndpoint reads an endpoint as etcd's client does: it takes the host and port out
// of a URL, but dials anything that has no scheme exactly as it is written.
func splitEndpoint(endpoint string) (scheme, address string) {
	if scheme, path, ok := strings.Cut(endpoint, ":"); ok && (scheme == "unix" || scheme == "unixs") {
		return scheme, strings.TrimPrefix(path, "//")
	}
	if u, err := url.Parse(endpoint); err == nil && strings.Contains(endpoint, "://") && (u.Scheme == "http" || u.Scheme == "https") {
		return u.Scheme, u.Host
	}
	return "", endpoint
}

func (c Config) checkEndpoint(endpoint string) error {
	scheme, address := splitEndpoint(endpoint)
	if strings.HasPrefix(scheme, "unix") && address != "" {
		return nil
	}
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	switch {
	case err != nil || portErr != nil || number == 0 || strings.ContainsAny(host, "/?#@ \t\r\n"):
		return errors.New("must be host:port, or an http or https URL with a port")
	case scheme == "http" && c.CACert+c.Cert != "":
		// etcd's client would silently ignore the certificates.
		return errors.New("is plain http, but --cacert or --cert asks for TLS")
	default:
		return nil
	}
}

func needsTLS(endpoint string) bool {
	scheme, _ := splitEndpoint(endpoint)
	return scheme == "https" || scheme == "unixs"
}

// usesTLS reports whether the client uses TLS. Its first endpoint decides that for all of them.
func (c Config) usesTLS() bool {
	endpoints := trim(c.Endpoints)
	return c.CACert+c.Cert != "" || (len(endpoints) > 0 && needsTLS(endpoints[0]))
}

// Choose returns those of one member's advertised client URLs that suit these settings: the https
// ones if the settings use TLS, and the others if not. If none suits, it returns all of them,
// except with TLS and a user: then it returns none, so that the password is not sent in plain text.
func (c Config) Choose(urls []string) []string {
	suited := slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return needsTLS(url) != c.usesTLS() })
	if len(suited) > 0 || (c.usesTLS() && c.User != "") {
		return suited
	}
	return urls
}

func (c Config) credentials() (user, password string) {
	if c.Password != "" {
		return c.User, c.Password
	}
	user, password, _ = strings.Cut(c.User, ":")
	return user, password
}

// Under returns the etcd key of a path under the prefix.
func (c Config) Under(path string) string {
	return strings.TrimRight(cmp.Or(c.Prefix, defaultPrefix), "/") + "/" + path
}
