package testkit

import (
	"testing"

	"go.uber.org/goleak"
)

// Main runs the tests, and fails if they leave a goroutine behind.
func Main(m *testing.M) {
	// etcd's peer transport keeps idle connections after the server has stopped.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}
