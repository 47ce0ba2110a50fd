package host_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"net"
	"net/url"
	"testing"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/tenure/tenure/services/host"
)

func TestCallerIsNamedOnlyByAVerifiedCertificate(t *testing.T) {
	verified := func(cert *x509.Certificate) credentials.AuthInfo {
		return credentials.TLSInfo{State: tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{cert}}}}
	}
	ops := &x509.Certificate{Subject: pkix.Name{CommonName: "ops"}, DNSNames: []string{"ops.test"}}
	for _, tc := range []struct {
		auth credentials.AuthInfo
		want string
	}{
		{nil, "127.0.0.1:9"},
		{credentials.TLSInfo{State: tls.ConnectionState{PeerCertificates: []*x509.Certificate{ops}}}, "127.0.0.1:9"},
		{verified(ops), "ops at 127.0.0.1:9"},
		{verified(&x509.Certificate{URIs: []*url.URL{{Scheme: "spiffe", Host: "test", Path: "/ops"}}}), "spiffe://test/ops at 127.0.0.1:9"},
		{verified(&x509.Certificate{DNSNames: ops.DNSNames}), "ops.test at 127.0.0.1:9"},
		{verified(&x509.Certificate{EmailAddresses: []string{"ops@ops.test"}}), "ops@ops.test at 127.0.0.1:9"},
		{verified(&x509.Certificate{SerialNumber: big.NewInt(7)}), "certificate 7 at 127.0.0.1:9"},
	} {
		ctx := peer.NewContext(t.Context(), &peer.Peer{Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}, AuthInfo: tc.auth})
		if got := host.Caller(ctx); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
	if got := host.Caller(t.Context()); got != "unknown" {
		t.Errorf("outside a call: got %q", got)
	}
}
