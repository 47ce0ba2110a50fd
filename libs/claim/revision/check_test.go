package revision_test

import (
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
	"github.com/tenure/tenure/libs/claim/revision"
)

// failures runs the checks, verifies that they left no keys, and returns those that failed.
func failures(t *testing.T, etcd *claimtest.Cluster, cfg revision.CheckConfig) (failed []string, ran int) {
	t.Helper()
	cfg.Prefix = "/scratch"
	err := revision.Check(Context(t), cfg, func(r revision.Result) {
		if ran++; r.Err != nil {
			t.Log(r.Name, r.Err)
			failed = append(failed, r.Name)
		}
	})
	if (err != nil) != (len(failed) > 0) {
		t.Errorf("got error %v, with failures %v", err, failed)
	}
	left, err := etcd.Client().Get(Context(t), "/scratch", clientv3.WithPrefix())
	OK(t, err)
	if left.Count > 0 {
		t.Errorf("left %v", left.Kvs)
	}
	return failed, ran
}

func TestBusyClusterPasses(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{Members: 3})
	var cfg revision.CheckConfig
	for i := range 3 {
		client, err := etcd.NewClient(Context(t), i)
		OK(t, err)
		defer client.Close()
		cfg.Members = append(cfg.Members, client)
	}
	if failed, ran := failures(t, etcd, cfg); len(failed) > 0 || ran != 5 {
		t.Fatalf("%v of %d failed", failed, ran)
	}
}

func TestEachCheckAloneCatchesItsFlaw(t *testing.T) {
	for flaw, want := range map[flaw][]string{
		none:           nil,
		frozenRevision: {"writes"},
		cachedReads:    {"reads"},
		blindSwaps:     {"swaps"},
		lostEvent:      {"watches"},
		swappedEvents:  {"watches"},
		noisyReads:     {"quiet-reads"},
		earlyExpiry:    {"leases"},
		noExpiry:       {"leases"},
	} {
		t.Run(string(flaw), func(t *testing.T) {
			t.Parallel()
			etcd := claimtest.Start(t, claimtest.Config{Private: true})
			cfg := revision.CheckConfig{Members: []*clientv3.Client{startProxy(t, etcd.Client(), flaw)}, Private: true}
			if failed, ran := failures(t, etcd, cfg); !slices.Equal(failed, want) || ran != 6 {
				t.Fatalf("%v of %d failed, want %v", failed, ran, want)
			}
		})
	}
}
