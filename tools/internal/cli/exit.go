package cli

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/holders"
	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/libs/claim/shard"
	"github.com/tenure/tenure/tools/internal/backup"
)

const exitStatuses = `Exit status:
  0    success
  1    any other failure, including a failed check
  2    a bad command line
  3    refused: trying again will not help
  4    etcd is unreachable, has no quorum, or the time ran out: trying again may help
  130  interrupted`

type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A commandExit is a non-zero exit status of "tenure run" that needs no message, such as its command's.
type commandExit int

func (s commandExit) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

var errNoSuchName = errors.New("no such name")

func isDenied(err error) bool { return errors.Is(err, rpctypes.ErrPermissionDenied) }

func exitStatus(ctx context.Context, err error) int {
	var childExit commandExit
	switch code := status.Code(err); {
	case err == nil:
		return 0
	case errors.As(err, &childExit):
		return int(childExit)
	case errors.As(err, new(usageError)):
		return 2
	case ctx.Err() != nil:
		return 130
	case errors.Is(err, membership.ErrRefused), errors.As(err, new(*claim.HeldError)), errors.Is(err, holders.ErrNotHeld), errors.Is(err, errNoSuchName),
		errors.Is(err, backup.ErrRefused), errors.Is(err, shard.ErrOtherSet),
		code == codes.NotFound, code == codes.OutOfRange, code == codes.InvalidArgument, code == codes.PermissionDenied:
		return 3
	case etcdflags.Unreachable(err), code == codes.DeadlineExceeded:
		return 4
	default:
		return 1
	}
}
