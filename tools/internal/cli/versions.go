package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/mod/semver"

	"github.com/tenure/tenure/libs/claim/membership"
)

// safePatches maps each minor version of etcd to its oldest patch release that is known to have
// both fixes listed under "etcd versions" in docs/guides/operations.md. No 3.4 release is known to
// have both.
var safePatches = map[string]string{"v3.5": "v3.5.30", "v3.6": "v3.6.9", "v3.7": "v3.7.0"}

// versionProblem says what is wrong with a version of etcd, or returns "".
func versionProblem(version string) string {
	const (
		staleReads = "answer a linearizable read with old data after a pause"
		leases     = "renew or revoke leases when it is no longer the leader"
	)
	v := "v" + version
	safe, known := safePatches[semver.MajorMinor(v)]
	switch {
	case !semver.IsValid(v):
		return "its version is not known"
	case semver.Compare(semver.MajorMinor(v), "v3.5") < 0:
		return fmt.Sprintf("it may %s, and %s; no patch release of its minor version is known to be safe, so upgrade to %s or later", leases, staleReads, safePatches["v3.5"])
	case semver.Compare(v, "v3.5.13") < 0:
		return fmt.Sprintf("it may %s, and %s; upgrade to %s or later", leases, staleReads, safe)
	case known && semver.Compare(v, safe) < 0:
		return fmt.Sprintf("it may %s; upgrade to %s or later", staleReads, safe)
	default:
		return ""
	}
}

// warnAboutVersions logs a warning for each member that is not known to run a safe patch release.
// If the members could not be listed, members is empty and listErr says why.
func (a *app) warnAboutVersions(ctx context.Context, members []membership.Health, listErr error, endpoints []*clientv3.Client) {
	// Ask the endpoints too: this machine may reach a member there but not at its advertised URLs.
	versions := map[membership.ID]string{}
	for _, client := range endpoints {
		if status, err := a.statusOf(ctx, client); err == nil {
			versions[membership.ID(status.GetHeader().GetMemberId())] = status.GetVersion()
		}
	}
	if listErr != nil {
		if errors.Is(listErr, membership.ErrProxy) {
			listErr = errors.New("an etcd grpc-proxy hides the others")
		}
		a.log.WarnContext(ctx, "checking the etcd version only of the members that answer at --endpoints", "cause", listErr)
		for id := range versions {
			members = append(members, membership.Health{Member: membership.Member{ID: id}})
		}
	}
	for _, m := range members {
		version := cmp.Or(m.Version, versions[m.ID])
		if problem := versionProblem(version); problem != "" {
			a.log.WarnContext(ctx, "this member's etcd may be unsafe for claims", "member", cmp.Or(m.Name, m.ID.String()), "version", version, "problem", problem)
		}
	}
}

// statusOf returns the status of any member that client reaches.
func (a *app) statusOf(ctx context.Context, client *clientv3.Client) (*pb.StatusResponse, error) {
	return hedged(ctx, a, client, func(ctx context.Context) (*pb.StatusResponse, error) {
		return pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	})
}
