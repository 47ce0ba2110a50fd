package registry

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// ErrUnspecified is wrapped by the error for an address such as 0.0.0.0:3379 or
// :3379, which can be listened on but not dialled.
var ErrUnspecified = errors.New("it names no host: advertise a host name or IP address that other machines can reach")

var (
	hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// Some resolvers read 127.1 or 0x7f.0.0.1 as an IP address.
	numericEnd = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// CanonicalAddress returns the canonical form of an advertised address, as host:port. It drops an
// http or https scheme, a trailing slash, a host name's final dot and a port's leading zeros,
// lowers the host name's case, and shortens an IPv6 address.
func CanonicalAddress(address string) (string, error) {
	canonical, err := canonicalize(address)
	if err != nil {
		return "", fmt.Errorf("address %q: %w", address, err)
	}
	return canonical, nil
}

func canonicalize(address string) (string, error) {
	address = strings.ToLower(strings.TrimSpace(address))
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		if scheme != "http" && scheme != "https" {
			return "", errors.New("the scheme must be http, https or absent")
		}
		address = rest
	}
	address = strings.TrimSuffix(address, "/")
	if strings.ContainsAny(address, "/?#@") {
		return "", errors.New("it must be host:port, with no path, query or user")
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		if ip, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil && ip.IsUnspecified() {
			return "", ErrUnspecified
		}
		return "", errors.New("it must be host:port, with an IPv6 address in brackets")
	}
	if host, err = canonicalHost(host); err != nil {
		return "", err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func canonicalHost(host string) (string, error) {
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "" || ip.Unmap().IsUnspecified():
		return "", ErrUnspecified
	case ip.Zone() != "":
		return "", errors.New("an IPv6 zone means nothing on another machine")
	case err == nil:
		return ip.Unmap().String(), nil
	}
	host = strings.TrimSuffix(host, ".")
	if len(host) > 253 || !hostName.MatchString(host) || numericEnd.MatchString(host) {
		return "", errors.New("the host is neither an IP address nor an ASCII host name")
	}
	return host, nil
}
