package local_test

import (
	"encoding/json"
	"testing"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestCommandsSayThatEtcdIsFull(t *testing.T) {
	s := newShell(t, claimtest.Config{QuotaBytes: 4 << 20})
	service, err := s.Start(s.ctx, "tso", 1)
	ok(t, err)
	ok(t, s.Etcd.Fill(s.ctx))
	s.await(service.Running()[0].Process, "term ended")

	var got struct {
		statusJSON
		Full bool
	}
	ok(t, json.Unmarshal([]byte(s.exits(s.start("status", "-o=json"), 1, "etcd is full").Output()), &got))
	if !got.Full || !got.Quorum || got.Services[0].Primary.Name != "" || len(got.Services[0].Instances) != 1 {
		t.Errorf("the status is %+v", got)
	}
	s.await(service.Running()[0].Process, "etcd is full")
	s.exits(s.start("transfer", "tso"), 1, "etcd is full")

	ok(t, s.Etcd.Free(s.ctx))
	result[[]timestampJSON](s, "ts", "get", "--timeout=1m")
	if after := result[statusJSON](s, "status"); after.Services[0].Primary.Name != "tso-1" {
		t.Errorf("the status is %+v", after)
	}
}
