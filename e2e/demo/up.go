package demo

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/tenure/tenure/e2e/demo/live"
	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/races"
)

// Up runs the platform, and serves its console at an address, until the scope's context ends.
func Up(s *harness.Scope, programs harness.Local, address string) {
	listener, err := new(net.ListenConfig).Listen(s.Ctx, "tcp", address)
	s.Must(err)
	defer listener.Close()
	runner, err := races.NewRunner(s.Ctx, programs)
	s.Must(err)
	defer runner.Close()

	s.Must(harness.RunTestbed(s.Ctx, programs, func(b *harness.Testbed) {
		lift, local := b.Limit(5*time.Minute), live.NewLocal(b)
		b.Trace(runner.URL)
		heading("Starting the platform")
		step("etcd", local.StartEtcd)
		step("tso and scheduling", local.StartServices)
		step("Kubernetes", func() string { return local.StartKubernetes(programs) })
		lift()
		fmt.Printf(`
%s
Open the console, and break the platform from there:

  http://%s/

Or try, in another terminal:

  export PATH=%q:$PATH %s
  tenure status
  tenure ts get
  tenure transfer tso
  tenure stores
  tenure drain 4 --wait
  tenure moves

Ctrl-C stops the platform and removes its data.
`, local.Processes(), listener.Addr(), programs, strings.Join(local.Env(), " "))
		live.Serve(b.Scope, local.Platform(runner), listener)
	}))
}
