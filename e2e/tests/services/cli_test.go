package services_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
)

type (
	memberJSON  struct{ Name, Role, State string }
	primaryJSON struct {
		Name  string
		Token int64
	}
	statusJSON struct {
		Quorum   bool
		Members  []memberJSON
		Services []struct {
			Name      string
			Primary   primaryJSON
			Instances []struct{ Name string }
		}
	}
	timestampJSON struct {
		Timestamp tso.Timestamp `json:",string"`
		Time      time.Time
		Logical   int64
	}
)

func TestStatusTransferAndTimestamps(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	s.StartService("tso", 2)
	watch := s.tenure("status", "--watch")
	before := result[statusJSON](s, "status")
	if !before.Quorum || before.Members[0] != (memberJSON{"etcd-0", "leader", "ok"}) || len(before.Services) != 1 || len(before.Services[0].Instances) != 2 {
		t.Fatalf("the status is %+v", before)
	}

	former := before.Services[0].Primary
	next := result[primaryJSON](s, "transfer", "tso")
	back := result[primaryJSON](s, "transfer", "tso", "--to", former.Name)
	if next.Name == former.Name || back.Name != former.Name || back.Token <= next.Token {
		t.Errorf("the primary went from %v to %v to %v", former, next, back)
	}
	s.exits(s.tenure("transfer", "tso", "--to", "nobody"), 3, `no instance named "nobody"`)
	s.Until("the watch shows the new token", func() bool { return strings.Contains(watch.Output(), fmt.Sprintf(" %d\n", back.Token)) })
	watch.Terminate()

	got := result[[]timestampJSON](s, "ts", "get", "--count=2")
	moved := result[[]timestampJSON](s, "ts", "advance", "+1h")[0]
	if got[1].Timestamp != got[0].Timestamp+1 || moved.Time.Sub(got[0].Time) < time.Hour {
		t.Errorf("got %v, then %v", got, moved)
	}
	s.exits(s.tenure("ts", "advance", "+25h"), 3, "more than 24 hours")
	s.exits(s.tenure("ts", "advance", "1"), 3, "never move back")
	if decoded := result[[]timestampJSON](s, "ts", "decode", "262144007")[0]; decoded.Time.UnixMilli() != 1000 || decoded.Logical != 7 {
		t.Errorf("decoded %v", decoded)
	}
}

func TestTransferFailsIfNoStandbyTakesOver(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	service := s.StartService("tso", 1)
	// The standby's registration stays after it is killed.
	standby := s.Start("standby", "tso", s.InstanceFlags("standby", "--lease-ttl=1h")...)
	standby.AwaitLog("campaigning")
	standby.Kill()
	service.Primary()
	s.exits(s.tenure("transfer", "tso", "--timeout=1m"), 1, "tso-1 is the primary again")
}

func TestJSONOutputDoesNotChangeTheWrittenSettings(t *testing.T) {
	s := newShell(t, claimtest.Config{})
	dryRun := append([]string{"join", "--dry-run", "-o=json", "--write", filepath.Join(t.TempDir(), "etcd.env")}, s.NewNode("a").Flags()...)
	if out := s.exits(s.tenure(dryRun...), 0, "").Output(); !strings.HasPrefix(out, "ETCD_NAME=a\n") {
		t.Errorf("it would write:\n%s", out)
	}
}

func TestStatusShowsWhatItCanWithoutQuorum(t *testing.T) {
	s := newShell(t, claimtest.Config{Members: 3})
	s.StartService("tso", 1)
	survivor, err := s.Etcd.NewClient(s.Ctx, 0)
	s.Must(err)
	defer survivor.Close()
	_, err = survivor.Get(s.Ctx, "caught up")
	s.Must(err)
	s.Etcd.Stop(1, 2)

	var got statusJSON
	s.Must(json.Unmarshal([]byte(s.exits(s.tenure("status", "-o=json", "--dial-timeout=3s"), 4, "no quorum").Output()), &got))
	if got.Quorum || len(got.Members) != 3 || got.Members[2].State != "unreachable" || got.Services[0].Primary.Name != "tso-1" {
		t.Errorf("the status is %+v", got)
	}
}

func TestMistakesGetOneClearLine(t *testing.T) {
	certs := claimtest.NewCerts(t)
	s := newShell(t, claimtest.Config{Certs: certs})
	s.flags = nil
	n := s.NewNode("a")
	endpoint := "https://" + s.Endpoints[0]
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"members", "--endpoints", n.ClientURL}, 4, "connection refused"},
		{append([]string{"join", "--endpoints", n.ClientURL}, n.Flags()...), 4, "connection refused"},
		{[]string{"members", "--endpoints", endpoint, "--cacert", claimtest.NewCerts(t).CA}, 1, "unknown authority"},
		{append([]string{"node", "--join", endpoint, "--cacert", claimtest.NewCerts(t).CA}, n.Flags()...), 1, "unknown authority"},
		{[]string{"check", "--endpoints", "http//oops"}, 2, "--endpoints"},
		{append([]string{"node", "--join", n.ClientURL}, n.Flags()...), 2, "names no other node"},
		{append([]string{"node", "--endpoints", n.ClientURL}, n.Flags()...), 2, "as --join, not --endpoints"},
		{append([]string{"node", "--join", s.Endpoints[0]}, n.Flags()...), 2, "start with http://"},
		{[]string{"join", "--endpoints", n.ClientURL, "--", "etcd", "--wal-dir=/fast"}, 2, "--wal-dir"},
		{[]string{"join", "--endpoints", n.ClientURL, "--", "etcd", "--data-dir", "/var/lib/etcd"}, 2, "give --data-dir to tenure"},
		{[]string{"join", "--endpoints", n.ClientURL, "--", "etcd", "-initial-cluster=a=b"}, 2, "the join sets it"},
		{[]string{"regions", "--endpoints", n.ClientURL, "--key=a", "--id=1"}, 2, "none of the others can be"},
		{[]string{"run", "--endpoints", n.ClientURL, "--grace=-1s", "job", "--", "true"}, 2, "--grace"},
		{[]string{"ts", "gte"}, 2, "unknown command"},
		{[]string{"join", "--initial-advertise-peer-urls", "10.0.0.2:2380"}, 2, "--initial-advertise-peer-urls"},
		{[]string{"members", "--endpoints", n.ClientURL, "--connect-to", "etcd-0:2379=localhost"}, 2, `--connect-to: "localhost" must be host:port`},
		{[]string{"ts", "decode", "soon"}, 2, "not a timestamp"},
		{[]string{"status", "-o", "xml"}, 2, "table or json"},
		{[]string{"run", "job", "true"}, 2, "then --"},
	} {
		if lines := s.exits(s.tenure(tc.args...), tc.status, tc.want).Lines(); len(lines) != 1 {
			t.Errorf("%q printed %q", tc.args, lines)
		}
	}
}
