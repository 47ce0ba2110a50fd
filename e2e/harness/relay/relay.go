// Package relay makes a loopback connection behave like a long one, by delaying its bytes inside
// the calling process. It limits no bandwidth and loses nothing.
package relay

import (
	"context"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc"
)

// maxHeld is how many reads each direction can hold back. Beyond that, the sender has to wait.
const maxHeld = 4096

// WithRoundTrip returns a dial option that adds at least d to every round trip, half in each
// direction. A late timer can add about a millisecond more each way.
func WithRoundTrip(d time.Duration) grpc.DialOption {
	return grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		client, relay := net.Pipe()
		go forward(server, relay, d/2)
		go forward(relay, server, d/2)
		return client, nil
	})
}

// forward writes what it reads from src to dst, delay later. When src ends, it delivers what it
// still holds and then closes dst, which in turn ends the other direction.
func forward(dst, src net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	held := make(chan chunk, maxHeld)
	go func() {
		defer close(held)
		for buf := make([]byte, 32<<10); ; {
			n, err := src.Read(buf)
			if n > 0 {
				held <- chunk{slices.Clone(buf[:n]), time.Now().Add(delay)}
			}
			if err != nil {
				return
			}
		}
	}()
	defer dst.Close()
	for c := range held {
		time.Sleep(time.Until(c.due))
		_, _ = dst.Write(c.data) // If dst has failed, the other direction notices and closes src.
	}
}
