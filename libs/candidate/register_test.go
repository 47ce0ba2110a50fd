package candidate_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

func TestCandidateStaysRegisteredAndAnswersPings(t *testing.T) {
	f := newFixture(t)
	left := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta("a"), Spec: v1alpha1.LeaseCandidateSpec{
		LeaseName: "lease", BinaryVersion: "1.0.0", EmulationVersion: "0.9.0", Priority: 7,
	}}
	f.ok(admin.Create(f.ctx, left))
	f.start("a")
	if c := f.registered("a"); c.UID != left.UID || c.Spec.BinaryVersion != "1.2.3" || c.Spec.EmulationVersion != "" || c.Spec.Priority != 0 {
		t.Errorf("after a restart it is %+v", c)
	}

	// The controller's clock may be far ahead.
	f.ok(admin.Patch(f.ctx, left, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"pingTime":"2099-01-01T00:00:00.000000Z"}}`))))
	f.until("it answers", func() bool { return left.Spec.PingTime.Before(f.registered("a").Spec.RenewTime) })
	f.ok(admin.Delete(f.ctx, left))
	f.until("it registers again", func() bool { return f.registered("a").Name != "" })
}

// delayedWatch blocks the lists and watches of LeaseCandidates until open is closed.
type delayedWatch struct {
	open chan struct{}
	next http.RoundTripper
}

func (s delayedWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/leasecandidates") {
		<-s.open
	}
	return s.next.RoundTrip(req)
}

func TestDeletionBeforeTheWatchOpensIsNotMissed(t *testing.T) {
	f := newFixture(t)
	left := &v1alpha1.LeaseCandidate{ObjectMeta: f.meta("a"), Spec: v1alpha1.LeaseCandidateSpec{LeaseName: "lease", BinaryVersion: "1.0.0"}}
	f.ok(admin.Create(f.ctx, left))
	open, route, cfg := make(chan struct{}), rest.CopyConfig(server), f.config("a")
	route.Wrap(func(next http.RoundTripper) http.RoundTripper { return delayedWatch{open, next} })
	cfg.LeaseDuration = 10 * time.Minute
	f.runOn(route, cfg, nil)

	// Give a candidate that does not wait for its watch time to renew the object that is about to be
	// deleted.
	start := time.Now()
	f.until("it registers, or a second has passed", func() bool {
		return f.registered("a").ResourceVersion != left.ResourceVersion || time.Since(start) > time.Second
	})
	err := admin.Delete(f.ctx, left)
	close(open)
	f.ok(err)
	f.until("it has registered", func() bool { return f.registered("a").Spec.BinaryVersion == "1.2.3" })
}

func TestMisconfiguredCandidateFailsWithTheCause(t *testing.T) {
	f := newFixture(t)
	f.start("taken")
	for want, change := range map[string]func(*candidate.Config){
		"candidate for another Lease, lease": func(c *candidate.Config) { c.Name, c.Lease = "taken", "other" },
		"must be OldestEmulationVersion, or": func(c *candidate.Config) { c.Strategies = []v1alpha1.Strategy{"Newest"} },
		`namespaces "nowhere" not found`:     func(c *candidate.Config) { c.Namespace = "nowhere" },
	} {
		cfg := f.config("a")
		change(&cfg)
		if err := await(f, f.run(cfg, nil).result); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, change := range map[string]func(*candidate.Config){
		`candidate name "Pod_1"`:  func(c *candidate.Config) { c.Name = "Pod_1" },
		`binary version "1.2"`:    func(c *candidate.Config) { c.BinaryVersion = "1.2" },
		"not above 1.2.3":         func(c *candidate.Config) { c.EmulationVersion = "1.10.0" },
		"whole seconds from 2s":   func(c *candidate.Config) { c.LeaseDuration = 2500 * time.Millisecond },
		`Lease name "": a lowerc`: func(c *candidate.Config) { c.Lease = "" },
	} {
		cfg := f.config("a")
		change(&cfg)
		if _, err := candidate.New(server, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if f.registered("taken").Spec.LeaseName != "lease" {
		t.Error("the other Lease's candidate was disturbed")
	}
}

func TestSchemaRefusesWhatCannotBeRanked(t *testing.T) {
	f := newFixture(t)
	type spec = v1alpha1.LeaseCandidateSpec
	twice := []v1alpha1.Strategy{v1alpha1.NewestVersion, v1alpha1.NewestVersion}
	for _, tc := range []struct {
		spec spec
		want string
	}{
		{spec{BinaryVersion: "1.10.0-rc.1+build.5", EmulationVersion: "1.9.12"}, ""},
		{spec{BinaryVersion: "2.0.0", EmulationVersion: "1.99.99", PreferredStrategies: []v1alpha1.Strategy{"foo.com/bar"}}, ""},
		{spec{BinaryVersion: "0.0.0-20260101000000-0123456789ab+dirty", EmulationVersion: "0.0.0"}, ""},
		{spec{BinaryVersion: "1.9.12", EmulationVersion: "1.10.0"}, "must not be above"},
		{spec{BinaryVersion: "1.9.1-rc.1", EmulationVersion: "1.9.2"}, "must not be above"},
		{spec{BinaryVersion: "v1.2.3"}, "semantic version"},
		{spec{BinaryVersion: "1.2"}, "semantic version"},
		{spec{BinaryVersion: "1.2.3-01"}, "semantic version"},
		{spec{BinaryVersion: "1.2.3", PreferredStrategies: twice}, "listed twice"},
	} {
		tc.spec.LeaseName = "lease"
		err := admin.Create(f.ctx, &v1alpha1.LeaseCandidate{ObjectMeta: f.meta("a"), Spec: tc.spec}, client.DryRunAll)
		if (err == nil) != (tc.want == "") || (err != nil && !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%+v: got %v, want %q", tc.spec, err, tc.want)
		}
	}
	f.start("a")
	for field, want := range map[string]string{
		`"leaseName":"other"`:                   "cannot change",
		`"renewTime":"2026-01-01T00:00:00Z"`:    "should match",
		`"pingTime":"2026-01-01T00:00:00.000Z"`: "should match",
	} {
		err := admin.Patch(f.ctx, f.registered("a"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+field+`}}`)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", field, err)
		}
	}
}
