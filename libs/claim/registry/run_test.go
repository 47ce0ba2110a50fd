package registry_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/registry"
)

func TestMain(m *testing.M) { Main(m) }

const prefix = "/test/instances"

// An instance is a Run whose work waits to be cancelled.
type instance struct {
	working chan context.Context
	result  <-chan error
	stop    context.CancelFunc
}

func run(t *testing.T, client *clientv3.Client, name, address string) *instance {
	ctx, stop := context.WithCancel(Context(t))
	in := &instance{working: make(chan context.Context, 1), stop: stop}
	cfg := registry.Config{Name: name, Address: address, Version: "v1.2.3", TTL: 3 * time.Second, Logger: Logger(t)}
	in.result = Go(t, func() error {
		return registry.New(client, prefix).Run(ctx, cfg, func(ctx context.Context) error {
			in.working <- ctx
			<-ctx.Done()
			return nil
		})
	})
	return in
}

func list(t *testing.T, client *clientv3.Client) []registry.Instance {
	t.Helper()
	instances, err := registry.New(client, prefix+"/").List(Context(t))
	OK(t, err)
	return instances
}

func TestEntryDescribesTheInstanceUntilItsWorkEnds(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	Put(t, etcd.Client(), prefix+"/nested/host:1", "another registry's")
	Put(t, etcd.Client(), prefix+"-2/host:1", "another registry's")
	before := time.Now()
	in := run(t, etcd.Client(), `a "name"/é`, "http://Host:3379/")
	Next(t, in.working)

	got := list(t, etcd.Client())
	if len(got) != 1 || got[0].Name != `a "name"/é` || got[0].Address != "host:3379" || got[0].Version != "v1.2.3" ||
		got[0].StartTime.Before(before) || got[0].StartTime.After(time.Now()) {
		t.Fatalf("listed %+v", got)
	}
	in.stop()
	OK(t, Next(t, in.result))
	if got := list(t, etcd.Client()); len(got) != 0 {
		t.Fatalf("still listed: %+v", got)
	}
}

func TestDuplicateNeverWorksAndLeavesTheEntry(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	Next(t, run(t, etcd.Client(), "first", "host:3379").working)
	before := list(t, etcd.Client())[0]

	duplicate := run(t, etcd.Client(), "second", "http://HOST:3379/")
	err := Next(t, duplicate.result)
	want := fmt.Sprintf("register host:3379: held by first (token %d), renewed ", before.Token)
	if !errors.As(err, new(*claim.HeldError)) || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got error %q, want %q", err, want)
	}
	if len(duplicate.working) > 0 {
		t.Error("the duplicate's work ran")
	}
	if after := list(t, etcd.Client()); len(after) != 1 || after[0] != before {
		t.Errorf("the entry went from %+v to %+v", before, after)
	}
}

func TestLapsedRegistrationIsClaimedAgain(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{QuotaBytes: 4 << 20})
	link, client := etcd.Link(t)
	work := Next(t, run(t, client, "first", "host:3379").working)
	gone := func() bool { return len(list(t, etcd.Client())) == 0 }

	for name, lapse := range map[string]func(){
		"deleted": func() { Delete(t, etcd.Client(), prefix+"/host:3379") },
		"cut off": func() {
			link.Cut()
			Eventually(t, "the entry expires", gone)
			link.Heal()
		},
		"deleted while etcd is full": func() {
			OK(t, etcd.Fill(ctx))
			refused := link.LoseReply(claimtest.Writes(prefix + "/host:3379"))
			Delete(t, etcd.Client(), prefix+"/host:3379")
			OK(t, refused.Wait(ctx))
			OK(t, etcd.Free(ctx))
		},
	} {
		before := list(t, etcd.Client())[0]
		lapse()
		Eventually(t, "it is back after being "+name, func() bool {
			now := list(t, etcd.Client())
			return len(now) == 1 && now[0].Token > before.Token && now[0].StartTime.Equal(before.StartTime)
		})
		OK(t, work.Err())
	}
}

func TestWorkStopsWhenAnotherTookTheAddress(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	link, client := etcd.Link(t)
	first := run(t, client, "first", "host:3379")
	work := Next(t, first.working)

	link.Cut()
	Next(t, run(t, etcd.Client(), "second", "host:3379").working)
	link.Heal()

	var held *claim.HeldError
	if err := Next(t, first.result); !errors.As(err, &held) || held.Entry.Holder != "second" {
		t.Fatalf("got error %v, want one that names the second instance", err)
	}
	Is(t, context.Cause(work), held)
	if got := list(t, etcd.Client()); len(got) != 1 || got[0].Name != "second" {
		t.Errorf("listed %+v", got)
	}
}
