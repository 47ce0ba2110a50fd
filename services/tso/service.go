package tso

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/api/tsopb"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/services/host"
)

// Spec describes the service to its host.
func Spec() host.Spec { return SpecWithClock(time.Now) }

// SpecWithClock is like Spec, but reads the wall clock from now. No guarantee depends on that clock
// being right.
func SpecWithClock(now func() time.Time) host.Spec {
	return host.Spec{
		Name:    "tso",
		Summary: "Serve timestamps that are unique and increase in real-time order",
		Example: `  # A primary and a standby, on the etcd at 127.0.0.1:2379
  tso --name tso-1
  tso --name tso-2 --listen-addr 127.0.0.1:3380

  # Reachable from other machines, with metrics and probes
  tso --endpoints etcd-0:2379,etcd-1:2379 --listen-addr :3379 --advertise-listen-addr tso-1:3379 --http-addr :8080`,
		DefaultPort: 3379,
		Access: map[string]host.Access{
			tsopb.TimestampService_Allocate_FullMethodName: host.Anyone,
			"/pdpb.PD/Tso":                    host.Anyone,
			"/pdpb.PD/GetMembers":             host.Anyone,
			"/meta_storagepb.MetaStorage/Get": host.Anyone,
		},
		New: func(ctx context.Context, in *host.Instance) (host.Service, error) {
			s := &service{in: in, now: now, bound: storedBound{client: in.Etcd(), key: in.Key("bound"), marker: in.Key("initialized")}}
			// Fail at start-up if the bound is unusable, not when this standby is elected.
			if err := s.bound.load(ctx, in.Etcd().Txn, 0); err != nil {
				return nil, err
			}
			return s, nil
		},
	}
}

type service struct {
	in     *host.Instance
	now    func() time.Time
	oracle atomic.Pointer[oracle] // nil on a standby

	// Only Lead uses these fields. They are kept between terms only to detect that the stored bound
	// has been lowered. Each term reads the bound from etcd again before it serves.
	bound  storedBound
	issued tso.Timestamp
}

func (s *service) Register(server grpc.ServiceRegistrar) {
	tsopb.RegisterTimestampServiceServer(server, &timestampServer{service: s})
	registerPD(server, s)
}

func (s *service) Lead(ctx context.Context, term *election.Term) error {
	o := newOracle(s.now, term.Check, s.in.Stalled)
	s.oracle.Store(o)
	err := s.keepBound(ctx, term, o)
	s.oracle.Store(nil)

	last := o.close()
	s.issued = max(s.issued, last)
	// On release, set the bound to the last timestamp issued, which normally lowers it. Skip that
	// if saves are failing, and leave the bound high: whatever blocks them could block the release
	// too.
	//
	// If someone else has set the bound below a timestamp already issued, always set it, to raise
	// it again. The successor could not tell that it is too low.
	if (last != 0 && !s.bound.saveUnconfirmed) || s.bound.value < s.issued {
		term.OnRelease(s.bound.setIfUnchanged(s.issued))
	}
	return err
}

const (
	// checkInterval is how often an idle primary checks whether a save is due.
	checkInterval = 250 * time.Millisecond
	// verifyInterval is how often the bound is read back to detect damage when no save is due, for
	// example while timestamps are ahead of the clock.
	verifyInterval = 1500 * time.Millisecond
	// saveGrace is how long a save in flight may continue after the term's work is stopped. If its
	// outcome stayed unknown, the release would have to leave the bound high.
	saveGrace = 250 * time.Millisecond
)

// keepBound keeps the stored bound ahead of the oracle until ctx ends. It returns early only if the
// bound is unusable or the term is lost, and retries after any other error. The host reports such
// an error as a stall, and hands over if it persists.
func (s *service) keepBound(ctx context.Context, term *election.Term, o *oracle) error {
	saveCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if term.Check() != nil {
			cancel() // The term is lost, so do not delay the next campaign.
			return
		}
		time.AfterFunc(saveGrace, cancel)
	})()

	var verified time.Time // zero until the bound is loaded
	step := func() error {
		if verified.IsZero() {
			if err := s.bound.load(ctx, term.Txn, s.issued); err != nil {
				return err
			}
			// On the very first start there is no bound. Start at 1, so that the bound stored on
			// release is never zero, which is not valid.
			o.skipTo(max(s.bound.value, 1))
			verified = time.Now()
		}
		if next, due := o.nextBound(); due {
			if err := s.save(saveCtx, term, next); err != nil {
				return err
			}
			o.raise(next)
		} else if time.Since(verified) <= verifyInterval {
			return nil
		} else if err := s.bound.load(ctx, term.Txn, s.bound.value); err != nil {
			return err
		}
		verified = time.Now()
		return nil
	}

	for ctx.Err() == nil {
		boundLow := o.boundLow
		switch err := s.in.Essential(ctx, "keep the bound ahead", step); {
		case errors.Is(err, errUnusable), errors.Is(err, claim.ErrLost):
			return err
		case err != nil:
			boundLow = nil // Wait the full interval before retrying, even if callers are waiting.
		}
		select {
		case <-boundLow:
		case <-time.After(checkInterval):
		case <-ctx.Done():
		}
	}
	return nil
}
