package races

import (
	"context"
	"fmt"
	"runtime"

	"github.com/tenure/tenure/e2e/kube"
	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/traces"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

// A stage is what a script acts on. A step that fails ends the script, as in a
// test, so scripts read as a list of steps.
type stage struct {
	ctx     context.Context
	lab     *lab.Lab
	guarded bool
	pods    bool
	traces  *traces.Collector

	// A race on etcd has these,
	members members
	service string
	// brokenFence is set only by [BrokenFence].
	brokenFence bool
	// and one on Kubernetes these.
	kube      *kube.Cluster
	namespace string

	outcome  Outcome
	expected []expectation
}

func (s *stage) must(err error) {
	if err != nil {
		s.outcome.fail(err)
		runtime.Goexit()
	}
}

// require ends the script if what it meant to stage did not come about.
func (s *stage) require(ok bool, format string, args ...any) {
	if !ok {
		s.must(fmt.Errorf(format, args...))
	}
}

func (s *stage) until(what string, cond func() bool) { s.must(lab.Until(s.ctx, what, cond)) }

// damageIf records damage, if it was observed.
func (s *stage) damageIf(observed bool, format string, args ...any) {
	if observed {
		s.outcome.Damage = append(s.outcome.Damage, s.note("damage", format, args...))
	}
}

// instead records what happened if there was no damage.
func (s *stage) instead(format string, args ...any) {
	if len(s.outcome.Damage) == 0 {
		s.outcome.Instead = append(s.outcome.Instead, s.note("instead", format, args...))
	}
}

// link returns a route to etcd, and the flag that makes an instance use it.
func (s *stage) link() (*claimtest.Link, string) {
	link, err := s.lab.Link()
	s.must(err)
	return link, "--endpoints=" + link.Endpoint()
}

func (s *stage) awaitLog(p *lab.Process, text string) {
	_, err := p.AwaitLog(s.ctx, text)
	s.must(err)
}
