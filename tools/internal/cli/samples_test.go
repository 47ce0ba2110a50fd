package cli

import (
	"context"
	"net"
	"strings"
	"testing"
)

func TestConflictingFlagsAreABadCommandLine(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// The context is already cancelled, so a command line that is accepted exits with 130 at once.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for line, want := range map[string]int{
		"drain 4 --cancel --wait":    2,
		"drain 4 --gone --wait":      2,
		"drain 4 --gone --cancel":    2,
		"drain 4 --wait":             130,
		"regions --key=a --id=1":     2,
		"regions --key=a --from=b":   2,
		"regions --key=a --store=1":  2,
		"regions --id=1 --from=b":    2,
		"regions --id=1 --store=1":   2,
		"regions --from=b --store=1": 130,
	} {
		if got := execute(ctx, append(strings.Fields(line), "--addr", listener.Addr().String())); got != want {
			t.Errorf("tenure %s: exit status %d, want %d", line, got, want)
		}
	}
}
