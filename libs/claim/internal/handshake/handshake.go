// Package handshake distinguishes a TLS handshake that was refused from a server that is down or
// still starting.
package handshake

import (
	"crypto/tls"
	"errors"
	"net"
)

// These TLS alerts can be temporary, so they do not count as a refusal. "tenure node" sends
// noApplicationProtocol to gRPC clients until its etcd has started.
const (
	internalError         = tls.AlertError(80)
	noApplicationProtocol = tls.AlertError(120)
)

// Refused reports whether err shows that a server answered, and that it or its client
// would not accept the other's certificate or TLS settings.
func Refused(err error) bool {
	// Over TCP, crypto/tls wraps an alert in a type that it does not export.
	if alert := new(net.OpError); errors.As(err, &alert) && alert.Op == "remote error" {
		text := alert.Err.Error()
		return text != internalError.Error() && text != noApplicationProtocol.Error()
	}
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError))
}
