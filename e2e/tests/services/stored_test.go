package services_test

import (
	"archive/zip"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/e2e/samples/simulator"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
	"github.com/tenure/tenure/libs/api/tso"
	"github.com/tenure/tenure/libs/claim/election"
	"github.com/tenure/tenure/libs/claim/registry"
)

var farFuture = tso.At(time.Date(2500, 1, 1, 0, 0, 0, 0, time.UTC))

// Each release's fixture is the data directory of a member that joined, with every kind of key in it.
func TestDataOfEachReleaseOpens(t *testing.T) { harness.EachRelease(t, ".zip", writeData, openData) }

func writeData(t *testing.T, path string) {
	s := emptyShell(t)
	founder := s.StartNodes(1)
	kept := s.NewNode("kept")
	s.startOnlyMember(kept, harness.Joined, "--join="+founder[0].ClientURL)
	s.exits(s.tenure("leave", founder[0].Name), 0, "")

	// Leave the keys of a primary that crashed, and of one that released its term.
	service := s.StartService("tso", 1, "--lease-ttl=1h")
	s.Must(load.NewClient(s.Scope, tso.Config{Endpoints: service.Endpoints()}).Advance(s.Ctx, farFuture, true))
	service.Running()[0].Kill()
	storage := s.StartStorage(1, &pb.Settings{Replicas: new(uint32(2))}, simulator.Config{Stores: 3, Zones: 1, Regions: 3, Replicas: 2})
	s.exits(s.tenure("drain", "3", "--wait"), 0, "")
	storage.Running()[0].Terminate()

	// Leave a join that was abandoned after its MemberAdd.
	link := s.Link()
	add, dead := link.Hold(harness.Calls("MemberAdd")), s.NewNode("dead")
	dead.PeerURL = "http://127.0.0.1:1"
	dead.Start("--join=http://" + link.Endpoint())
	s.Must(add.Wait(s.Ctx))
	dead.Kill()
	s.Must(add.Deliver(s.Ctx))
	kept.Terminate()

	file, err := os.Create(path) //nolint:gosec // The test's own file.
	s.Must(err)
	archive := zip.NewWriter(file)
	s.Must(errors.Join(archive.AddFS(os.DirFS(kept.Dir)), archive.Close(), file.Close()))
}

func openData(t *testing.T, path string) {
	s := emptyShell(t)
	archive, err := zip.OpenReader(path)
	s.Must(err)
	defer archive.Close()
	kept := s.NewNode("kept")
	s.Must(os.CopyFS(kept.Dir, archive))
	s.startOnlyMember(kept, harness.Running)

	instances, err := registry.New(s.Client, harness.Key("tso", "instances")).List(s.Ctx)
	s.Must(err)
	primary, err := election.Current(s.Ctx, s.Client, harness.Key("tso", "primary"))
	if s.Must(err); len(instances) != 1 || instances[0].Name != "tso-1" || instances[0].StartTime.IsZero() || primary.Address != instances[0].Address {
		t.Errorf("the instances are %v, and the primary is %v", instances, primary)
	}
	for _, program := range []string{"tso", "scheduling"} {
		s.Start(program, program, s.InstanceFlags(program)...)
		s.Until(program+" leads", func() bool {
			now, _ := election.Current(s.Ctx, s.Client, harness.Key(program, "primary"))
			return now.Name == program && now.Token > primary.Token
		})
	}
	if out := s.exits(s.tenure("ts", "get"), 0, "").Output(); !strings.Contains(out, " 2500-01-01T") {
		t.Errorf("the bound was lost:\n%s", out)
	}
	settings, stores := result[struct{ Replicas int }](s, "scheduling"), result[[]storeJSON](s, "stores")
	if settings.Replicas != 2 || len(stores) != 3 || stores[2].State != "STORE_STATE_REMOVED" {
		t.Errorf("the settings are %v, and the stores %v", settings, stores)
	}

	// A joiner may remove the abandoned learner only if it can read the stored intent.
	members, err := s.Client.MemberList(s.Ctx)
	s.Must(err)
	_, err = s.Client.MemberUpdate(s.Ctx, members.Header.MemberId, []string{kept.PeerURL})
	s.Must(err)
	next := s.NewNode("next")
	next.Start("--join=" + kept.ClientURL)
	if next.AwaitLog(harness.Joined).Logged("joiner=dead") == "" {
		t.Errorf("the joiner found no abandoned learner among %v", members.Members)
	}
}
