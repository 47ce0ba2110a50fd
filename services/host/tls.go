package host

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/client/pkg/v3/transport"
)

func (c *Config) validateTLS() error {
	https := strings.HasPrefix(c.ListenAddr, "https://") || strings.HasPrefix(strings.ToLower(c.AdvertiseAddr), "https://")
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("--cert-file and --key-file must be given together")
	case c.ClientCertAuth && c.TrustedCAFile == "":
		return errors.New("--client-cert-auth needs --trusted-ca-file")
	case c.CertFile == "" && (c.TrustedCAFile != "" || https):
		return errors.New("--trusted-ca-file and https addresses need --cert-file and --key-file")
	case c.CertFile == "":
		return nil
	default:
		_, err := c.readTLS()
		return err
	}
}

// readTLS returns the server's settings, with the files as they are now.
func (c *Config) readTLS() (*tls.Config, error) {
	cert, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, flagError("--cert-file, --key-file", err)
	}
	// Every connection presents its certificate anew, so that none is resumed from an authority that has been removed.
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true}
	if c.TrustedCAFile != "" {
		trusted, err := transport.TLSInfo{TrustedCAFile: c.TrustedCAFile}.ClientConfig()
		if err == nil && trusted.RootCAs.Equal(x509.NewCertPool()) {
			err = fmt.Errorf("%s has no certificate", c.TrustedCAFile)
		}
		if err != nil {
			return nil, flagError("--trusted-ca-file", err)
		}
		cfg.ClientAuth, cfg.ClientCAs = tls.RequireAndVerifyClientCert, trusted.RootCAs
	}
	return cfg, nil
}

// reloadingTLS returns settings that read the files again at each handshake. While they cannot be
// used, as between the replacement of a certificate and of its key, the last usable ones apply.
func (c *Config) reloadingTLS(log *slog.Logger) (*tls.Config, error) {
	var (
		usable atomic.Pointer[tls.Config]
		warned atomic.Bool
	)
	first, err := c.readTLS()
	usable.Store(first)
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		fresh, err := c.readTLS()
		if err == nil {
			usable.Store(fresh)
			warned.Store(false)
			return fresh, nil
		}
		if !warned.Swap(true) {
			log.WarnContext(hello.Context(), "the TLS files cannot be used; keeping the ones read before", "error", err)
		}
		return usable.Load(), nil
	}}, err
}
