package host

import (
	"context"
	"crypto/x509"
	"fmt"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// Caller identifies the client of the gRPC call that ctx belongs to, for logging. Under mutual TLS
// it returns "NAME at HOST:PORT", where NAME is from the client's verified certificate. Otherwise
// it returns "HOST:PORT". Behind a proxy it describes the proxy.
func Caller(ctx context.Context) string {
	p, ok := peer.FromContext(ctx)
	if !ok {
		return "unknown"
	}
	if info, ok := p.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
		return fmt.Sprintf("%.256s at %v", certificateName(info.State.VerifiedChains[0][0]), p.Addr)
	}
	return p.Addr.String()
}

// certificateName returns a name from cert. It prefers the common name, which etcd also uses as the
// user name.
func certificateName(cert *x509.Certificate) string {
	switch {
	case cert.Subject.CommonName != "":
		return cert.Subject.CommonName
	case len(cert.URIs) > 0:
		return cert.URIs[0].String()
	case len(cert.DNSNames) > 0:
		return cert.DNSNames[0]
	case len(cert.EmailAddresses) > 0:
		return cert.EmailAddresses[0]
	default:
		return "certificate " + cert.SerialNumber.String()
	}
}
