package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/holders"
)

// A transferRequest asks "tenure run", which has no address to call, to hand over one term. It is the
// data of a claim, so that it goes when its sender does.
type transferRequest struct {
	Token     claim.Token `json:"token"`
	Successor string      `json:"successor"`
}

// obeyTransfers hands the term over when that is asked for, until ctx ends.
func (r *runner) obeyTransfers(ctx context.Context, term *election.Term) {
	err := claim.Observe(ctx, r.client, r.key(hostkeys.TransferRequest), func(e claim.Entry) {
		var request transferRequest
		if json.Unmarshal(e.Data, &request) == nil && request.Token == term.Token() {
			_ = term.Handover(ctx, request.Successor) // It ends ctx, and the election logs the outcome.
		}
	})
	if ctx.Err() == nil {
		r.log.InfoContext(ctx, `"tenure transfer" will not work for this term`, "error", err)
	}
}

// transferRun asks the holder of a job to hand over, and returns its successor.
func (a *app) transferRun(ctx context.Context, client *clientv3.Client, service string, former election.Primary, to string) (next election.Primary, err error) {
	key := a.etcd.Under(hostkeys.Primary(service))
	held, err := holders.List(ctx, client, key)
	if err != nil {
		return next, err
	}
	// A transfer stops the command, so make sure first that someone will run it again.
	if len(held) == 0 || len(held[0].Waiters) == 0 {
		return next, fmt.Errorf("nobody waits to take over from %s; to stop it all the same, use \"tenure revoke\"", former.Name)
	} else if to != "" && !slices.Contains(held[0].Waiters, to) {
		return next, fmt.Errorf("%s does not wait to take over; the waiters are %q", to, held[0].Waiters)
	}
	sender, err := claim.NewHolder(client, claim.Config{Name: "tenure transfer", Logger: a.log})
	if err != nil {
		return next, err
	}
	defer sender.Close()
	request, _ := json.Marshal(transferRequest{former.Token, to}) //nolint:errchkjson // A number and a string always encode.
	if _, err := sender.AcquireUnlessLive(ctx, a.etcd.Under(hostkeys.TransferRequest(service)), request); err != nil {
		return next, err
	}
	if next, err = awaitSuccessor(ctx, client, key, former); err != nil {
		return next, fmt.Errorf("%s was asked to hand over, but no successor has begun; it may be slow to stop, or run a release that cannot hand over: %w", former.Name, err)
	}
	return next, nil
}
