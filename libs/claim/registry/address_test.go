package registry_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tenure/tenure/libs/claim/registry"
)

var spellings = map[string][]string{
	"host:3379":           {"host:3379", "http://Host:3379/", "HTTPS://HOST.:03379", " host:3379\r\n"},
	"10.0.0.7:80":         {"http://10.0.0.7:80", "[::ffff:10.0.0.7]:80"},
	"[2001:db8::1]:3379":  {"[2001:DB8:0:0::0001]:3379", "http://[2001:db8::1]:3379/"},
	"tso-0.tso_ns.svc:22": {"tso-0.tso_ns.svc:22"},
}

func TestSpellingsOfAnAddressAreOneName(t *testing.T) {
	for want, addresses := range spellings {
		for _, address := range addresses {
			if got, err := registry.CanonicalAddress(address); got != want || err != nil {
				t.Errorf("%q became %q, %v; want %q", address, got, err, want)
			}
		}
	}
}

func TestUnspecifiedAddressIsRefusedWithTheRemedy(t *testing.T) {
	for _, address := range []string{":3379", "0.0.0.0", "0.0.0.0:3379", "http://0.0.0.0:3379/", "[::]:3379", "::", "[::ffff:0.0.0.0]:1"} {
		if _, err := registry.CanonicalAddress(address); !errors.Is(err, registry.ErrUnspecified) {
			t.Errorf("%q: got error %v", address, err)
		}
	}
}

func TestMalformedAddressIsRefused(t *testing.T) {
	for address, want := range map[string]string{
		"": "host:port", "host": "host:port", "::1:3379": "brackets", "host:0": "port", "host:65536": "port",
		"host:http": "port", "host:+1": "port", "host:1/x": "no path", "me@host:1": "no path", "unix:///s": "scheme",
		"a b:1": "host name", "a..b:1": "host name", "0:1": "host name", "127.1:1": "host name", "010.0.0.1:1": "host name",
		"[fe80::1%eth0]:1": "zone", strings.Repeat("a.", 200) + "a:1": "host name",
	} {
		if _, err := registry.CanonicalAddress(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one about %q", address, err, want)
		}
	}
}

func FuzzCanonicalAddressIsStable(f *testing.F) {
	for _, addresses := range spellings {
		for _, address := range addresses {
			f.Add(address)
		}
	}
	f.Fuzz(func(t *testing.T, address string) {
		once, err := registry.CanonicalAddress(address)
		if err != nil {
			return
		}
		if twice, err := registry.CanonicalAddress(once); twice != once || strings.Contains(once, "/") {
			t.Fatalf("%q became %q, then %q, %v", address, once, twice, err)
		}
	})
}
