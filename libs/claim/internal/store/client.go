package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrNoClient is what every request of a store without a client fails with.
var ErrNoClient = errors.New("the etcd client is nil")

// clientState is shared by all the Stores that use one etcd client.
type clientState struct {
	replyTime replyTime    // of any request
	writeTime replyTime    // of transactions that write
	rangeTime atomic.Int64 // how long the last read of a range took, in nanoseconds
	watches   watchStreams
	pulses    sharedPulses

	resends           *resendBudget
	probes, takeovers window

	logins, renewalLogins loginQueue

	sharesLogins atomic.Bool
	proxied      atomic.Pointer[bool] // nil until it is known
}

func newClientState() *clientState {
	return &clientState{pulses: sharedPulses{waiting: map[*Guard]*pulse{}}, resends: newResendBudget()}
}

// clients maps each *clientv3.Client that is in use and not closed to its *clientState.
var clients sync.Map

func stateOf(client *clientv3.Client) *clientState {
	if client.Ctx() == nil { // Built as a struct literal: it is never closed, so it must not enter the map.
		return newClientState()
	}
	found, ok := clients.Load(client)
	if !ok {
		if found, ok = clients.LoadOrStore(client, newClientState()); !ok {
			context.AfterFunc(client.Ctx(), func() { clients.Delete(client) })
		}
	}
	state, _ := found.(*clientState)
	return state
}

// HasPassword reports whether the client logs in. It then does so for every new gRPC
// stream, and each login costs etcd a bcrypt comparison.
func (s *Store) HasPassword() bool { return s.Client.Username != "" }

// Proxied reports whether the client talks to etcd's gRPC proxy. The proxy answers MemberList by
// itself, and unlike a member it sends no header. (With an empty --advertise-client-url the proxy
// forwards the call, and so looks like a member.)
func (s *Store) Proxied(ctx context.Context) (bool, error) {
	if s.state == nil {
		return false, ErrNoClient
	}
	if s.Client.Cluster == nil { // The caller built this client from wrappers, without the Cluster API.
		return false, nil
	}
	if known := s.state.proxied.Load(); known != nil {
		return *known, nil
	}
	resp, err := Hedge(ctx, s, func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		return s.Client.MemberList(ctx, clientv3.WithSerializable())
	})
	if err != nil {
		// The proxy always answers this call. So an error means that this is not the proxy, but
		// perhaps another store with etcd's API that lacks the call.
		if ctx.Err() == nil {
			err = nil
		}
		return false, err
	}
	proxied := resp.Header == nil
	s.state.proxied.Store(&proxied)
	return proxied, nil
}
