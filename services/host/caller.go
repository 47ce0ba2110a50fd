package host

import (
	"context"
	"crypto/x509"
	"fmt"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// Caller says who made the gRPC call that ctx belongs to, for a log: "NAME at
// HOST:PORT" under mutual TLS, where NAME is from the client's verified
// certificate, and otherwise "HOST:PORT". Behind a proxy it describes the proxy.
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

// certificateName prefers the common name, which etcd also takes as the user.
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
