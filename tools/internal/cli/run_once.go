package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
)

// A lastSuccess is the stored record of the last run that exited with 0 by itself. Later versions may only add to it.
type lastSuccess struct {
	Version int       `json:"v"`
	Holder  string    `json:"holder"`
	Began   time.Time `json:"began"`
}

// covers reports whether the run makes one that was invoked at some time needless. The last tenth of the
// period does not count, or a daily job that started late, or before a day of 23 hours, would skip a day.
// Nor does a run that a wrong clock has put far in the future.
func (s lastSuccess) covers(invoked, now time.Time, period time.Duration) bool {
	return invoked.Sub(s.Began) < period-period/10 && s.Began.Sub(now) < period
}

// ranRecently reports whether --once-per skips the command. The answer is final only during a term.
func (r *runner) ranRecently(ctx context.Context) (bool, error) {
	if r.oncePer == 0 {
		return false, nil
	}
	key := r.key(hostkeys.LastSuccess)
	resp, err := hedged(ctx, r.app, r.client, func(ctx context.Context) (*clientv3.GetResponse, error) { return r.client.Get(ctx, key) })
	var last lastSuccess
	if err == nil && len(resp.Kvs) > 0 {
		err = json.Unmarshal(resp.Kvs[0].Value, &last)
	}
	if err != nil {
		return false, fmt.Errorf("--once-per: read %s: %w", key, err)
	}
	skip := last.covers(r.invoked, time.Now(), r.oncePer)
	if skip {
		r.log.InfoContext(ctx, "skipped, because it has run recently", "by", last.Holder, "began", last.Began.Local().Format(time.RFC3339))
	}
	return skip, nil
}

// recordSuccess is also for a run without --once-per, which counts for later runs that have it.
func (r *runner) recordSuccess(ctx context.Context, term *election.Term, began time.Time) {
	value, err := json.Marshal(lastSuccess{Version: 1, Holder: r.holder, Began: began})
	if err == nil {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), term.Deadline())
		defer cancel()
		_, err = claim.Retry(ctx, r.client, func(ctx context.Context) (*clientv3.TxnResponse, error) {
			return term.Txn(ctx).Then(clientv3.OpPut(r.key(hostkeys.LastSuccess), string(value))).Commit()
		})
	}
	if err != nil && r.oncePer > 0 {
		r.log.WarnContext(ctx, "the success was not recorded, so the command may run again within --once-per", "error", err)
	}
}
