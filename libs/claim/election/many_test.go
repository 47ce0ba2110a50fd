package election_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

// fleetTerm is long enough for a busy machine.
const fleetTerm = 4 * time.Second

// A fleet is several elections on one client, each with one candidate.
type fleet struct {
	*testing.T
	size  int
	mu    sync.Mutex
	terms map[string]*election.Term // the newest of each election
}

func fleetKeys(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprint(key, i))
	}
	return keys
}

// startFleet returns once each election has a primary.
func startFleet(t *testing.T, client *clientv3.Client, keys []string) *fleet {
	t.Helper()
	f := &fleet{T: t, size: len(keys), terms: map[string]*election.Term{}}
	for _, key := range keys {
		Put(t, client, key, `{"v":1,"state":"released","term_ms":100}`)
	}
	for _, key := range keys {
		candidate, err := election.New(client, key, election.Config{Name: "a", Term: fleetTerm, Logger: slog.New(slog.DiscardHandler)})
		OK(t, err)
		Go(t, func() error {
			return candidate.Run(t.Context(), func(ctx context.Context, term *election.Term) error {
				f.mu.Lock()
				f.terms[key] = term
				f.mu.Unlock()
				<-ctx.Done()
				return nil
			})
		})
	}
	f.awaitPrimaries()
	return f
}

// primaries returns the terms that are running.
func (f *fleet) primaries() map[string]*election.Term {
	f.mu.Lock()
	defer f.mu.Unlock()
	running := map[string]*election.Term{}
	for key, term := range f.terms {
		if term.Check() == nil {
			running[key] = term
		}
	}
	return running
}

func (f *fleet) awaitPrimaries() {
	f.Helper()
	Eventually(f, "each election has a primary", func() bool { return len(f.primaries()) == f.size })
}

// wantLost checks that the term at key ends with cause, and that the others outlast it by a term.
func (f *fleet) wantLost(terms map[string]*election.Term, key string, cause error) {
	f.Helper()
	Eventually(f, "the term ends", func() bool { return terms[key].Check() != nil })
	Is(f, terms[key].Check(), cause)
	time.Sleep(fleetTerm)
	for other, term := range terms {
		if other != key {
			OK(f, term.Check())
		}
	}
}

// onSharedPulses calls fn with each transaction that has several pulses, before it is sent.
func onSharedPulses(fn func(*pb.TxnRequest)) grpc.DialOption {
	return Intercept(func(_ context.Context, txn *pb.TxnRequest, _ any, send func() error) error {
		if len(txn.Success) > 1 && txn.Success[0].GetRequestTxn() != nil {
			fn(txn)
		}
		return send()
	})
}

func TestFailedGuardInASharedTransactionEndsOneTerm(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	var (
		armed  atomic.Bool
		victim = make(chan string, 1)
	)
	f := startFleet(t, Dial(t, etcd.ClientConfig(), onSharedPulses(func(txn *pb.TxnRequest) {
		if armed.CompareAndSwap(true, false) {
			key := string(txn.Success[1].GetRequestTxn().Success[0].GetRequestPut().Key)
			if _, err := etcd.Client().Put(t.Context(), key, `{"v":1,"state":"held","term_ms":3600000,"token":1}`); err != nil {
				t.Error(err)
			}
			victim <- key
		}
	})), fleetKeys(100))
	terms := f.primaries()
	armed.Store(true)
	f.wantLost(terms, Next(t, victim), claim.ErrRevoked)
}

func TestLostPermissionEndsOnlyItsOwnTerm(t *testing.T) {
	t.Parallel()
	etcd, keys := claimtest.Start(t, claimtest.Config{TokenTTL: time.Hour}), fleetKeys(20)
	var (
		armed  atomic.Bool
		victim = make(chan string, 1)
	)
	f := startFleet(t, Dial(t, AddUser(t, etcd.Client(), etcd.ClientConfig(), keys...), onSharedPulses(func(txn *pb.TxnRequest) {
		if armed.CompareAndSwap(true, false) {
			key := string(txn.Success[0].GetRequestTxn().Success[0].GetRequestPut().Key)
			if _, err := etcd.Client().RoleGrantPermission(t.Context(), User, key, "", clientv3.PermissionType(clientv3.PermRead)); err != nil {
				t.Error(err)
			}
			victim <- key
		}
	})), keys)
	terms := f.primaries()
	armed.Store(true)
	f.wantLost(terms, Next(t, victim), rpctypes.ErrPermissionDenied)
}

func TestTermsGoOnIfEtcdAllowsTooFewOperationsToShare(t *testing.T) {
	t.Parallel()
	etcd := claimtest.Start(t, claimtest.Config{})
	var refused atomic.Int64
	f := startFleet(t, Dial(t, etcd.ClientConfig(), Intercept(func(_ context.Context, txn *pb.TxnRequest, _ any, send func() error) error {
		if len(txn.Success) > 1 {
			refused.Add(1)
			return rpctypes.ErrGRPCTooManyOps
		}
		return send()
	})), fleetKeys(100))
	terms := f.primaries()
	time.Sleep(fleetTerm)
	for _, term := range terms {
		OK(t, term.Check())
	}
	if refused.Load() == 0 {
		t.Error("no pulses were shared")
	}
}

func TestFullEtcdRefusesSharedPulses(t *testing.T) {
	t.Parallel()
	ctx, etcd := Context(t), claimtest.Start(t, claimtest.Config{QuotaBytes: 4 << 20})
	var shared atomic.Int64
	f := startFleet(t, Dial(t, etcd.ClientConfig(), onSharedPulses(func(*pb.TxnRequest) { shared.Add(1) })), fleetKeys(50))
	Eventually(t, "pulses are shared", func() bool { return shared.Load() > 0 })
	terms := f.primaries()
	OK(t, etcd.Fill(ctx))
	Eventually(t, "no term is left", func() bool { return len(f.primaries()) == 0 })
	for _, term := range terms {
		Is(t, term.Check(), rpctypes.ErrNoSpace)
	}
	OK(t, etcd.Free(ctx))
	f.awaitPrimaries()
}
