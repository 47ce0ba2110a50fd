package cli

import (
	"context"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/etcdflags"
)

// alarmsForRoot refuses to list alarms, as etcd 3.6 does for every user but root.
type alarmsForRoot struct{ clientv3.Maintenance }

func (alarmsForRoot) AlarmList(context.Context) (*clientv3.AlarmResponse, error) {
	return nil, rpctypes.ErrPermissionDenied
}

func TestFullEtcdIsDetectedForAUserWhoMayNotListAlarms(t *testing.T) {
	ctx, etcd := t.Context(), claimtest.Start(t, claimtest.Config{QuotaBytes: 4 << 20})
	client, err := etcd.NewClient(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	client.Maintenance = alarmsForRoot{client.Maintenance}
	a := &app{etcd: etcdflags.Config{DialTimeout: time.Minute}}

	if full, err := a.etcdIsFull(ctx, client); full || err != nil {
		t.Fatalf("an empty etcd gave %v, %v", full, err)
	}
	if err := etcd.Fill(ctx); err != nil {
		t.Fatal(err)
	}
	if full, err := a.etcdIsFull(ctx, client); !full || err != nil {
		t.Errorf("a full etcd gave %v, %v", full, err)
	}
}
