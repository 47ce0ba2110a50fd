package soak

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sys/unix"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/shard"
	"github.com/tenure/tenure/services/host"
)

// Workers compete for a term, a claim and the shards of a fleet. The holder of each keeps writing new keys,
// called entries.
var (
	termKey, claimKey, fleetPrefix = harness.Key("worker", "primary"), harness.Key("worker", "claim"), harness.Key("worker", "fleet")
	shardKeys                      = []string{fleetPrefix + "/shards/0", fleetPrefix + "/shards/1", fleetPrefix + "/shards/2"}
)

const (
	entryPrefix = "/soak/ledger"
	entryFormat = entryPrefix + "%s %d %d" // the name, the token and a serial number
	// A worker prints these, as its part of the history.
	beganFormat  = "began %s %d\n"     // the name and the token, once for each acquisition
	ackFormat    = "ack %q\n"          // an entry that etcd has acknowledged
	servedFormat = "served %s %d %d\n" // a name, a token, and a time at which that term or shard was held
)

// lastKey is written with each entry, so that a link can recognise those writes by a fixed key.
func lastKey(name string) string { return "/soak/last" + name }

// RunWorker competes for a term, a claim and shards until the scope's context ends, and writes entries under
// each. It prints its part of the history, and serves the Go runtime's metrics.
func RunWorker(s *harness.Scope, cfg host.Config) {
	listener, err := new(net.ListenConfig).Listen(s.Ctx, "tcp", cfg.HTTPAddr)
	s.Must(err)
	metrics := &http.Server{Handler: promhttp.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = metrics.Serve(listener) }()
	defer metrics.Close()
	slog.InfoContext(s.Ctx, "serving", "http_addr", listener.Addr().String())

	client := s.DialConfig(cfg.Etcd)
	candidate, err := election.New(client, termKey, election.Config{Name: cfg.Name})
	s.Must(err)
	holder, err := claim.NewHolder(client, claim.Config{Name: cfg.Name, TTL: 2 * time.Second})
	s.Must(err)
	s.Defer(func() { _ = holder.Close() })

	s.Go(func() {
		for s.Ctx.Err() == nil {
			c, err := holder.Acquire(s.Ctx, claimKey, nil)
			s.Must(err)
			// These writes ignore the claim's context, so that only etcd's guard can stop them.
			appendEntries(s.Ctx, claimKey, c)
			_ = c.Release(s.Ctx) // If it fails, the holder retries in the background.
		}
	})
	s.Go(func() {
		fleet := shard.Config{Name: cfg.Name, Shards: shard.Numbered(len(shardKeys)), Term: election.DefaultTerm}
		s.Must(shard.Run(s.Ctx, client, fleetPrefix, fleet, func(ctx context.Context, owned *shard.Shard) error { return work(ctx, owned.Key(), owned) }))
	})
	s.Must(candidate.Run(s.Ctx, func(ctx context.Context, term *election.Term) error { return work(ctx, termKey, term) }))
}

// work is what the holder of a term or a shard does.
func work(ctx context.Context, name string, held claim.Hold) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { serve(ctx, name, int64(held.Token()), held.Check) })
	appendEntries(ctx, name, held)
	return nil
}

// appendEntries writes entries under a guard, until ctx ends or etcd refuses a write.
func appendEntries(ctx context.Context, name string, under claim.Hold) {
	fmt.Printf(beganFormat, name, under.Token())
	for serial := 0; ctx.Err() == nil; serial++ {
		entry := fmt.Sprintf(entryFormat, name, under.Token(), serial)
		writeCtx, cancel := context.WithTimeout(ctx, time.Second)
		_, err := under.Txn(writeCtx).Then(clientv3.OpPut(entry, ""), clientv3.OpPut(lastKey(name), "")).Commit()
		cancel()
		if err == nil {
			fmt.Printf(ackFormat, entry)
		} else if errors.Is(err, claim.ErrLost) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// serve stands in for a primary that answers from memory: it prints the times at which the term is
// valid. It uses the monotonic clock, which all processes of a machine share.
func serve(ctx context.Context, name string, token int64, check func() error) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) == nil && check() == nil {
			fmt.Printf(servedFormat, name, token, now.Nano())
		}
	}
}
