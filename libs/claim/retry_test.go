package claim_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestRetryStopsAtAFinalError(t *testing.T) {
	ctx, etcd := start(t, claimtest.Config{})
	tries, own := 0, errors.New("the caller's own")
	_, err := claim.Retry(ctx, etcd.Client(), func(context.Context) (int, error) {
		if tries++; tries == 2 {
			return 0, claim.Final(own)
		}
		return 0, own
	})
	if !errors.Is(err, own) || tries != 2 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
