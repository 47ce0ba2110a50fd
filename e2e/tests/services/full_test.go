package services_test

import (
	"encoding/json"
	"testing"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestCommandsSayThatEtcdIsFull(t *testing.T) {
	s := newShell(t, claimtest.Config{QuotaBytes: 4 << 20})
	service := s.StartService("tso", 1)
	s.Must(s.Etcd.Fill(s.Ctx))
	service.Running()[0].AwaitLog("term ended")

	var got struct {
		statusJSON
		Full bool
	}
	s.Must(json.Unmarshal([]byte(s.exits(s.tenure("status", "-o=json"), 1, "etcd is full").Output()), &got))
	if !got.Full || !got.Quorum || got.Services[0].Primary.Name != "" || len(got.Services[0].Instances) != 1 {
		t.Errorf("the status is %+v", got)
	}
	service.Running()[0].AwaitLog("etcd is full")
	s.exits(s.tenure("transfer", "tso"), 1, "etcd is full")

	s.Must(s.Etcd.Free(s.Ctx))
	result[[]timestampJSON](s, "ts", "get", "--timeout=1m")
	if after := result[statusJSON](s, "status"); after.Services[0].Primary.Name != "tso-1" {
		t.Errorf("the status is %+v", after)
	}
}
