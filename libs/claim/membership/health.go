package membership

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/internal/handshake"
)

// Health is the result of checking one member.
type Health struct {
	Member
	// Err says why none of its client URLs answered, if it has started. URL, Version, Leader,
	// Complaints and Unconfirmed are then empty.
	Err error
	// URL is the client URL that answered.
	URL     string
	Version string
	Leader  bool
	// Complaints are the errors that the member itself reports, such as an alarm or the lack of a
	// leader.
	Complaints []string
	// Unconfirmed means that a join added it as a learner, and that it is listed as a voter
	// although that join has not confirmed a promotion. It might still be a learner in Raft, and so
	// have no vote.
	Unconfirmed bool

	// PeerChecked is false if this machine cannot tell whether its peer URLs work: a
	// firewall often lets only the members reach them.
	PeerChecked bool
	// PeerErr says why none of its peer URLs answered, if they were checked.
	PeerErr error
}

// A DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Inspect lists the members, and asks each at its client URLs and at its peer URLs, for up
// to the dial timeout. It needs no quorum and makes no login. client must have been dialled
// with cluster. dialPeer connects to the peer URLs, and may be nil.
func Inspect(ctx context.Context, client *clientv3.Client, cluster etcdflags.Config, dialPeer DialFunc) ([]Health, error) {
	if err := cluster.Validate(); err != nil {
		return nil, err
	}
	c := newClusterClient(client, cluster)
	return c.inspect(ctx, c.cluster.DialTimeout, dialPeer, func(Member) bool { return true })
}

func (c clusterClient) inspect(ctx context.Context, limit time.Duration, dialPeer DialFunc, wanted func(Member) bool) ([]Health, error) {
	listCtx, cancel := context.WithTimeout(ctx, max(limit, requestTimeout))
	defer cancel()
	cluster, members, err := c.lastKnownMembers(listCtx)
	if err != nil {
		return nil, err
	}
	caller, err := newPeerCaller(transport.TLSInfo{TrustedCAFile: c.cluster.CACert, CertFile: c.cluster.Cert, KeyFile: c.cluster.Key}, dialPeer)
	if err != nil {
		return nil, fmt.Errorf("--cacert, --cert, --key: %w", err)
	}
	members = slices.DeleteFunc(members, func(m Member) bool { return !wanted(m) })

	askCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	all, peerErrs := make([]Health, len(members)), make([]error, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		if all[i].Member, peerErrs[i] = m, errNoURL; m.Name != "" {
			asking.Go(func() { all[i] = c.askStatus(askCtx, m) })
			asking.Go(func() { peerErrs[i] = askPeerURLs(askCtx, caller, cluster, m) })
		}
	}
	asking.Wait()
	judgePeerURLs(all, peerErrs)
	// Fail if ctx has ended, or members that had no time to answer would be reported as
	// unreachable.
	return all, ctx.Err()
}

func (c clusterClient) askStatus(ctx context.Context, m Member) Health {
	h, err := firstAnswer(ctx, c.cluster.Choose(m.ClientURLs), func(ctx context.Context, url string) (h Health, err error) {
		err = c.withDirectConn(ctx, url, func(conn *grpc.ClientConn) error {
			status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
			if err != nil {
				return err
			}
			h.URL, h.Version, h.Leader, h.Complaints = url, status.Version, ID(status.Leader) == m.ID, status.Errors
			// A user who may not read the intents still gets the rest.
			prefix := c.intentKey("")
			intents, _ := pb.NewKVClient(conn).Range(ctx,
				&pb.RangeRequest{Key: []byte(prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(prefix)), Serializable: true})
			h.Unconfirmed = slices.ContainsFunc(parseIntents(intents.GetKvs()), func(in intent) bool { return in.unconfirmed(m) })
			return checkRespondingMember(url, status.Header, m.ID)
		})
		return h, err
	})
	h.Member, h.Err = m, err
	return h
}

func askPeerURLs(ctx context.Context, caller peerCaller, cluster ID, m Member) error {
	// Skip the loopback peer URLs of a member on another machine: they would reach this machine.
	local := slices.ContainsFunc(m.ClientURLs, isLoopback)
	urls := slices.DeleteFunc(slices.Clone(m.PeerURLs), func(url string) bool {
		return !strings.HasPrefix(url, "http") || (isLoopback(url) && !local)
	})
	_, err := firstAnswer(ctx, urls, func(ctx context.Context, url string) (string, error) {
		// A client certificate may be refused at a peer URL. Even that shows that a server is
		// there.
		if err := caller.checkClusterID(ctx, url, cluster); err != nil && !handshake.Refused(err) {
			return "", err
		}
		return url, nil
	})
	return err
}

// judgePeerURLs sets PeerErr where a failure is the member's fault, and not just a sign that this
// machine cannot reach peer URLs. errs[i] is the result of calling the peer URLs of all[i].
func judgePeerURLs(all []Health, errs []error) {
	peersReachable := slices.Contains(errs, nil)
	for i, err := range errs {
		h := &all[i]
		// The member's host answers clients, and refuses connections at the peer port.
		peerPortClosed := h.Err == nil && errors.Is(err, syscall.ECONNREFUSED) && slices.ContainsFunc(h.PeerURLs, func(peer string) bool {
			return slices.ContainsFunc(h.ClientURLs, func(client string) bool { return hostOf(client) == hostOf(peer) })
		})
		if !errors.Is(err, errNoURL) && (peersReachable || peerPortClosed || errors.Is(err, errOtherCluster)) {
			h.PeerChecked, h.PeerErr = true, err
		}
	}
}
