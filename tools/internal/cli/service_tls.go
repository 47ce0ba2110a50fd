package cli

import (
	"crypto/tls"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/client/pkg/v3/transport"
)

// serviceTLS holds the TLS flags for calling a service, which may use another CA than etcd does.
type serviceTLS struct{ files transport.TLSInfo }

func (s *serviceTLS) addFlags(fs *pflag.FlagSet) {
	fs.StringVar(&s.files.TrustedCAFile, "service-cacert", "", "CA bundle that verifies the service; turns TLS on")
	fs.StringVar(&s.files.CertFile, "service-cert", "", "client certificate to present to the service")
	fs.StringVar(&s.files.KeyFile, "service-key", "", "key of --service-cert")
}

// config returns nil for plaintext.
func (s *serviceTLS) config() (*tls.Config, error) {
	if s.files.Empty() && s.files.TrustedCAFile == "" {
		return nil, nil
	}
	cfg, err := s.files.ClientConfig()
	if err != nil {
		return nil, usage("--service-cacert, --service-cert, --service-key: %w", err)
	}
	return cfg, nil
}
