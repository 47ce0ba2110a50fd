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

// waiting is the error of a step that must be retried later. Its text says what the step is waiting
// for.
type waiting string

func (w waiting) Error() string { return string(w) }

// errAgain is returned by a step that made progress: read the cluster again, without a pause.
var errAgain = errors.New("not finished")

// temporaryRefusals are the errors with which etcd refuses a membership change that it may accept
// later. The change had no effect.
var temporaryRefusals = map[error]waiting{
	rpctypes.ErrUnhealthy:              "waiting for etcd, which changes membership only once its members have been connected for 5s; if one is down for good, remove it first",
	rpctypes.ErrMemberNotEnoughStarted: "waiting for more of the members to start",
	rpctypes.ErrTooManyLearners:        "waiting for another learner to be promoted or removed",
	rpctypes.ErrMemberLearnerNotReady:  "waiting for the learner to catch up",
}

func temporaryRefusal(err error) (waiting, bool) {
	for known, w := range temporaryRefusals {
		if errors.Is(err, known) {
			return w, true
		}
	}
	return "", false
}

// hadNoEffect reports whether err proves that a membership change was not applied.
func hadNoEffect(err error) bool {
	_, temporary := temporaryRefusal(err)
	return temporary || errors.Is(err, rpctypes.ErrPermissionDenied) || proxyCannotPromote(err)
}

// proxyCannotPromote recognises etcd grpc-proxy's answer to a promotion, which has no code of its own.
func proxyCannotPromote(err error) bool {
	return err != nil && rpctypes.ErrorDesc(err) == "not implemented"
}

// outdatedErrors mean that a change was based on an outdated view of the cluster, so it is worth
// reading again. Even an add can get one: a member's id is a hash of its URLs and the current
// second, so it can equal that of a member which was just removed.
var outdatedErrors = []error{rpctypes.ErrPeerURLExist, rpctypes.ErrMemberExist, rpctypes.ErrMemberNotFound, rpctypes.ErrMemberNotLearner, rpctypes.ErrNotLeader}

// reasonToWait reports whether err is temporary, and if so describes it for the log.
func reasonToWait(s *store.Store, err error) (waiting, bool) {
	var w waiting
	if errors.As(err, &w) {
		return w, true
	}
	if w, ok := temporaryRefusal(err); ok {
		return w, true
	}
	is := func(target error) bool { return errors.Is(err, target) }
	_, fromGRPC := status.FromError(err)
	fromEtcd := fromGRPC || errors.As(err, new(rpctypes.EtcdError)) || is(context.DeadlineExceeded)
	if slices.ContainsFunc(outdatedErrors, is) || is(claim.ErrExpired) || is(claim.ErrRevoked) || (fromEtcd && s.Transient(err)) {
		return waiting("trying again after: " + err.Error()), true
	}
	return "", false
}

// repeat calls step until it succeeds or fails with a permanent error, and logs each new reason to
// wait.
func repeat(ctx context.Context, s *store.Store, log *slog.Logger, step func(context.Context) error) error {
	var last waiting
	logged := map[waiting]bool{}
	for pauses := store.NewBackoff(); ; {
		err := step(ctx)
		if err == nil {
			return nil
		}
		switch reason, temporary := reasonToWait(s, err); {
		case ctx.Err() != nil && last != "":
			return fmt.Errorf("%w while %w", context.Cause(ctx), last)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errAgain):
			pauses.Reset()
			continue
		case !temporary:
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
