package host

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"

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
	cert := callerCertificate(ctx)
	if cert == nil {
		return p.Addr.String()
	}
	names := append(callerNames(ctx), "certificate "+cert.SerialNumber.String())
	return fmt.Sprintf("%.256s at %v", names[0], p.Addr)
}

// callerCertificate returns nil unless the client's certificate has been verified.
func callerCertificate(ctx context.Context) *x509.Certificate {
	if p, ok := peer.FromContext(ctx); ok {
		if info, ok := p.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
			return info.State.VerifiedChains[0][0]
		}
	}
	return nil
}

// callerNames returns the names in the client's verified certificate. The common name comes first,
// because etcd also uses it as the user name.
func callerNames(ctx context.Context) (names []string) {
	cert := callerCertificate(ctx)
	if cert == nil {
		return nil
	}
	if cert.Subject.CommonName != "" {
		names = append(names, cert.Subject.CommonName)
	}
	for _, uri := range cert.URIs {
		names = append(names, uri.String())
	}
	return slices.Concat(names, cert.DNSNames, cert.EmailAddresses)
}
