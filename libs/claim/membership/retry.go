package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/internal/store"
)

// waiting is the error of a step that cannot be taken yet.
type waiting string

func (w waiting) Error() string { return string(w) }

// errAgain is the error of a step after which the next can follow at once.
var errAgain = errors.New("not finished")

// refusals are etcd's answers to a membership change that had no effect, and
// that time mends.
var refusals = map[error]waiting{
	rpctypes.ErrUnhealthy:              "waiting for etcd, which changes membership only once its members have been connected for 5s; if one is down for good, remove it first",
	rpctypes.ErrMemberNotEnoughStarted: "waiting for more of the members to start",
	rpctypes.ErrTooManyLearners:        "waiting for another learner to be promoted or removed",
	rpctypes.ErrMemberLearnerNotReady:  "waiting for the learner to catch up",
}

func refusal(err error) (waiting, bool) {
	for known, w := range refusals {
		if errors.Is(err, known) {
			return w, true
		}
	}
	return "", false
}

// refused reports whether err shows that a membership change had no effect.
func refused(err error) bool {
	_, passes := refusal(err)
	return passes || errors.Is(err, rpctypes.ErrPermissionDenied) || proxyCannotPromote(err)
}

// proxyCannotPromote recognises etcd grpc-proxy's answer to a promotion, which has no code of its own.
func proxyCannotPromote(err error) bool {
	return err != nil && rpctypes.ErrorDesc(err) == "not implemented"
}

// outdated are etcd's answers to a change that a fresh look would not have made. An
// id is a hash of the URLs and the second, so even an add can meet a removed one.
var outdated = []error{rpctypes.ErrPeerURLExist, rpctypes.ErrMemberExist, rpctypes.ErrMemberNotFound, rpctypes.ErrMemberNotLearner, rpctypes.ErrNotLeader}

// passing says why to wait, if err is worth waiting out.
func passing(s *store.Store, err error) (waiting, bool) {
	var w waiting
	if errors.As(err, &w) {
		return w, true
	}
	if w, ok := refusal(err); ok {
		return w, true
	}
	is := func(target error) bool { return errors.Is(err, target) }
	_, fromGRPC := status.FromError(err)
	fromEtcd := fromGRPC || errors.As(err, new(rpctypes.EtcdError)) || is(context.DeadlineExceeded)
	if slices.ContainsFunc(outdated, is) || is(claim.ErrExpired) || is(claim.ErrRevoked) || (fromEtcd && s.Transient(err)) {
		return waiting("trying again after: " + err.Error()), true
	}
	return "", false
}

// persist calls step until it succeeds or fails for good, and logs each new
// reason to wait.
func persist(ctx context.Context, s *store.Store, log *slog.Logger, step func(context.Context) error) error {
	var last waiting
	logged := map[waiting]bool{}
	for pauses := store.Pauses(); ; {
		err := step(ctx)
		if err == nil {
			return nil
		}
		switch reason, passes := passing(s, err); {
		case ctx.Err() != nil && last != "":
			return fmt.Errorf("%w while %w", context.Cause(ctx), last)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errAgain):
			pauses.Reset()
			continue
		case !passes:
			return err
		case !logged[reason]:
			logged[reason] = true
			log.InfoContext(ctx, string(reason))
			fallthrough
		default:
			last = reason
		}
		_ = store.Sleep(ctx, min(pauses.NextBackOff(), 100*time.Millisecond))
	}
}
