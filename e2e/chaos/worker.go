package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sys/unix"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
)

// The names that workers contend for. Each has a ledger, to which its holder appends.
const (
	termKey  = "/soak/term"
	claimKey = "/soak/claim"

	ledgerPrefix = "/soak/ledger"
	entryFormat  = ledgerPrefix + "%s %d %d" // the name, the token and a serial number
	// A worker prints these, as its part of the history.
	beganFormat  = "began %s %d\n"  // the name and the token, once for each acquisition
	ackFormat    = "ack %q\n"       // an entry that etcd has acknowledged
	servedFormat = "served %d %d\n" // a term's token, and a time at which that term was valid
)

// lastKey is written with each entry, so that a link can tell such a write.
func lastKey(name string) string { return name + "-last" }

type holding interface {
	Token() claim.Token
	Txn(context.Context) clientv3.Txn
}

// Work contends for a term and a claim until ctx ends, and writes under each.
func Work(ctx context.Context, client *clientv3.Client, name string, history io.Writer) error {
	candidate, err := election.New(client, termKey, election.Config{Name: name})
	if err != nil {
		return err
	}
	holder, err := claim.NewHolder(client, claim.Config{Name: name, TTL: 2 * time.Second})
	if err != nil {
		return err
	}
	defer holder.Close()

	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tasks.Go(func() {
		for ctx.Err() == nil {
			c, err := holder.Acquire(ctx, claimKey, nil)
			if err != nil {
				stop(err)
				return
			}
			// Only etcd's guard stops these writes: they do not heed the claim's context.
			appendEntries(ctx, claimKey, c, history)
			_ = c.Release(ctx) // The holder keeps trying.
		}
	})
	if err := candidate.Run(ctx, func(ctx context.Context, term *election.Term) error {
		var serving sync.WaitGroup
		serving.Go(func() { serve(ctx, term, history) })
		appendEntries(ctx, termKey, term, history)
		serving.Wait()
		return nil
	}); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func appendEntries(ctx context.Context, name string, under holding, history io.Writer) {
	fmt.Fprintf(history, beganFormat, name, under.Token())
	for serial := 0; ctx.Err() == nil; serial++ {
		entry := fmt.Sprintf(entryFormat, name, under.Token(), serial)
		writeCtx, cancel := context.WithTimeout(ctx, time.Second)
		_, err := under.Txn(writeCtx).Then(clientv3.OpPut(entry, ""), clientv3.OpPut(lastKey(name), "")).Commit()
		cancel()
		if err == nil {
			fmt.Fprintf(history, ackFormat, entry)
		} else if errors.Is(err, claim.ErrLost) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// serve answers from memory, as a primary would. All processes of a machine share this clock.
func serve(ctx context.Context, term *election.Term, history io.Writer) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) == nil && term.Check() == nil {
			fmt.Fprintf(history, servedFormat, term.Token(), now.Nano())
		}
	}
}
