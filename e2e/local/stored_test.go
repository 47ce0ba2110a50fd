package local_test

import (
	"archive/zip"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/lab"
	"github.com/tenure/tenure/e2e/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/etcdflags"
	"github.com/tenure/tenure/libs/claim/registry"
)

var farFuture = tso.At(time.Date(2500, 1, 1, 0, 0, 0, 0, time.UTC))

// A fixture is the data directory of a member that joined, with every kind of key in it.
func TestDataOfEachReleaseOpens(t *testing.T) { lab.EachRelease(t, ".zip", writeData, openData) }

// alone starts the member "kept", and makes it the shell's cluster.
func (s *shell) alone(n *lab.Node, awaited string, flags ...string) {
	ok(s.T, n.Start(flags...))
	ok(s.T, n.Await(s.ctx, awaited))
	s.Endpoints, s.flags = []string{n.ClientURL}, []string{"--dial-timeout=30s", "--endpoints=" + n.ClientURL}
	client, err := s.Dial(s.ctx, etcdflags.Config{Endpoints: s.Endpoints})
	ok(s.T, err)
	s.Client = client
}

func writeData(t *testing.T, path string) {
	s := emptyShell(t)
	founder, err := s.StartNodes(s.ctx, 1)
	ok(t, err)
	kept := s.node("kept")
	s.alone(kept, lab.Joined, "--join="+founder[0].ClientURL)
	s.exits(s.start("leave", founder[0].Name), 0, "")

	// A primary that crashed, and one that released its term.
	service, err := s.Start(s.ctx, "tso", 1, "--lease-ttl=1h")
	ok(t, err)
	ok(t, newClient(t, tso.Config{Endpoints: service.Endpoints()}).Advance(s.ctx, farFuture, true))
	service.Running()[0].Kill()
	storage, err := s.StartStorage(s.ctx, 1, &pb.Settings{Replicas: new(uint32(2))}, simulator.Config{Stores: 3, Zones: 1, Regions: 3, Replicas: 2})
	ok(t, err)
	s.exits(s.start("drain", "3", "--wait"), 0, "")
	ok(t, storage.Running()[0].Terminate(s.ctx))

	// A join that was abandoned after its add.
	link, err := s.Link()
	ok(t, err)
	add, dead := link.Hold(func(r claimtest.Request) bool { return strings.HasSuffix(r.Method, "/MemberAdd") }), s.node("dead")
	dead.PeerURL = "http://127.0.0.1:1"
	ok(t, dead.Start("--join=http://"+link.Endpoint()))
	ok(t, add.Wait(s.ctx))
	dead.Kill()
	ok(t, add.Deliver(s.ctx))
	ok(t, kept.Terminate(s.ctx))

	file, err := os.Create(path) //nolint:gosec // It is the test's.
	ok(t, err)
	archive := zip.NewWriter(file)
	ok(t, errors.Join(archive.AddFS(os.DirFS(kept.Dir)), archive.Close(), file.Close()))
}

func openData(t *testing.T, path string) {
	s := emptyShell(t)
	archive, err := zip.OpenReader(path)
	ok(t, err)
	defer archive.Close()
	kept := s.node("kept")
	ok(t, os.CopyFS(kept.Dir, archive))
	s.alone(kept, lab.Running)

	instances, err := registry.New(s.Client, lab.Key("tso", "instances")).List(s.ctx)
	ok(t, err)
	primary, err := election.Current(s.ctx, s.Client, lab.Key("tso", "primary"))
	if ok(t, err); len(instances) != 1 || instances[0].Name != "tso-1" || instances[0].StartTime.IsZero() || primary.Address != instances[0].Address {
		t.Errorf("the instances are %v, and the primary is %v", instances, primary)
	}
	for _, program := range []string{"tso", "scheduling"} {
		_, err := s.Lab.Run(program, program, s.InstanceFlags(program)...)
		ok(t, err)
		ok(t, lab.Until(s.ctx, program+" leads", func() bool {
			now, _ := election.Current(s.ctx, s.Client, lab.Key(program, "primary"))
			return now.Name == program && now.Token > primary.Token
		}))
	}
	if out := s.exits(s.start("ts", "get"), 0, "").Output(); !strings.Contains(out, " 2500-01-01T") {
		t.Errorf("the bound was lost:\n%s", out)
	}
	settings, stores := result[struct{ Replicas int }](s, "scheduling"), result[[]storeJSON](s, "stores")
	if settings.Replicas != 2 || len(stores) != 3 || stores[2].State != "STORE_STATE_REMOVED" {
		t.Errorf("the settings are %v, and the stores %v", settings, stores)
	}

	// Only the stored intent gives a joiner the right to remove that learner.
	members, err := s.Client.MemberList(s.ctx)
	ok(t, err)
	_, err = s.Client.MemberUpdate(s.ctx, members.Header.MemberId, []string{kept.PeerURL})
	ok(t, err)
	next := s.node("next")
	ok(t, next.Start("--join="+kept.ClientURL))
	if ok(t, next.Await(s.ctx, lab.Joined)); next.Logged("joiner=dead") == "" {
		t.Errorf("it met no abandoned learner among %v", members.Members)
	}
}
