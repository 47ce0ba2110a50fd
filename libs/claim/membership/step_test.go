package membership

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
)

func TestJoinerChoosesItsStep(t *testing.T) {
	const cluster = 0xc1
	mine, theirs := []string{"http://me:2380"}, []string{"http://other:2380"}
	at := func(urls []string, name string, isLearner bool) []Member {
		return []Member{founder, {ID: 2, Name: name, PeerURLs: urls, Learner: isLearner}}
	}
	by := func(name string, urls []string, id ID) []intent {
		return []intent{{Name: name, PeerURLs: urls, Member: id}}
	}
	noted := func(s stage) data { return data{note: note{noteVersion, 2, s}} }
	made := func(s stage) data { return data{cluster, 2, note{noteVersion, 2, s}} }
	alone := []Member{founder}

	for name, tc := range map[string]struct {
		world   world
		want    stepKind
		refusal string
	}{
		"a fresh start":                      {world{members: alone}, stepAdd, ""},
		"an intent whose add never landed":   {world{members: alone, intents: by("me", mine, 0)}, stepAdd, ""},
		"an add whose reply was lost":        {world{members: at(mine, "", true), intents: by("me", mine, 0)}, stepBoot, ""},
		"killed before the first boot":       {world{members: at(mine, "", true), intents: by("me", mine, 2), data: noted(learner)}, stepBoot, ""},
		"its learner, on another disk":       {world{members: at(mine, "", true), intents: by("me", mine, 2)}, stepRemove, ""},
		"its learner has run, and lost data": {world{members: at(mine, "me", true), intents: by("me", mine, 2), data: noted(learner)}, stepRemove, ""},
		"its learner, at an earlier URL":     {world{members: at(theirs, "", true), intents: by("me", theirs, 0)}, stepRemove, ""},
		"another joiner's learner":           {world{members: at(theirs, "", true), intents: by("other", theirs, 2)}, stepRemove, ""},
		"a learner added by hand":            {world{members: at(theirs, "", true)}, stepAdd, ""},
		"one added by hand, at an old URL":   {world{members: at(theirs, "", true), intents: by("other", theirs, 9)}, stepAdd, ""},
		"a voter whose intent was left":      {world{members: at(theirs, "other", false), intents: by("other", theirs, 2)}, stepAdd, ""},
		"its name on a voter":                {world{members: at(theirs, "me", false)}, 0, "the name me belongs to member me (2)"},
		"its URL, spelled otherwise":         {world{members: at([]string{"https://ME:2380"}, "", true)}, 0, "belongs to unstarted member 2"},
		"a started learner":                  {world{members: at(mine, "me", true), data: made(learner)}, stepPromote, ""},
		"a promotion whose reply was lost":   {world{members: at(mine, "me", false), data: made(promoting)}, stepFinish, ""},
		"booted by a supervisor, unnoted":    {world{members: at(mine, "me", true), intents: by("me", mine, 0), data: data{cluster, 2, note{noteVersion, 9, learner}}}, stepPromote, ""},
		"another member's data":              {world{members: at(theirs, "other", false), data: made(voter)}, 0, "belongs to member other"},
		"a voter that has moved":             {world{members: at(theirs, "me", false), data: made(voter)}, stepFinish, ""},
		"a learner that has moved":           {world{members: at(theirs, "me", true), data: made(learner)}, 0, "a learner cannot move"},
		"a learner with another scheme":      {world{members: at([]string{"https://me:2380"}, "me", true), data: made(learner)}, 0, "a learner cannot move"},
		"a learner, spelled otherwise":       {world{members: at([]string{"http://ME:2380"}, "me", true), data: made(learner)}, stepPromote, ""},
		"moved onto another member":          {world{members: append(at(theirs, "me", false), Member{ID: 3, Name: "third", PeerURLs: mine}), data: made(voter)}, 0, "belongs to member third"},
		"removed as a learner":               {world{members: alone, data: made(learner)}, stepStartOver, ""},
		"dropped while being promoted":       {world{members: alone, data: made(promoting), dropped: true}, stepStartOver, ""},
		"removed, and perhaps promoted":      {world{members: alone, data: made(promoting)}, 0, "was removed"},
		"removed as a voter":                 {world{members: alone, data: made(voter), dropped: true}, 0, "was removed"},
		"removed, and not made by a join":    {world{members: alone, data: data{cluster, 3, note{noteVersion, 2, learner}}}, 0, "was removed"},
		"another cluster's learner":          {world{members: alone, data: data{0xc2, 2, note{noteVersion, 2, learner}}}, 0, "belongs to cluster c2"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.world.cluster = cluster
			got, err := chooseStep(Config{Name: "me", PeerURLs: mine}, tc.world)
			if tc.refusal != "" {
				if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), tc.refusal) {
					t.Fatalf("got error %v, want %q", err, tc.refusal)
				}
			} else if err != nil || got.kind != tc.want {
				t.Fatalf("decided %+v, %v; want step %d", got, err, tc.want)
			}
		})
	}
}

func TestOnlyTheClustersMinorVersionAndTheNextMayJoin(t *testing.T) {
	for joiner, allowed := range map[string]bool{"3.5.21": true, "v3.6.0-rc.1": true, "": true, "3.4.23": false, "3.7.4": false, "4.5.0": false, "latest": false} {
		if err := checkVersionSkew(joiner, "3.5.0"); (err == nil) != allowed {
			t.Errorf("%q: got error %v", joiner, err)
		}
	}
}

func TestLoopbackURLIsRefusedOnlyInARemoteCluster(t *testing.T) {
	for _, own := range []string{"http://localhost:2380", "http://127.0.0.2:2380", "http://[::1]:2380"} {
		for _, cfg := range []Config{{PeerURLs: []string{own}}, {ClientURLs: []string{own}}} {
			if err := checkLoopbackURLs(cfg, []Member{{PeerURLs: []string{"http://etcd-0.example:2380"}}}); !errors.Is(err, ErrRefused) {
				t.Errorf("%s: got error %v", own, err)
			}
			if err := checkLoopbackURLs(cfg, []Member{{PeerURLs: []string{"http://127.0.0.1:2381"}}}); err != nil {
				t.Error(err)
			}
		}
	}
}

// A restart that forgets the peer flags gets the loopback default.
func TestMemberOfARemoteClusterCannotMoveToLoopback(t *testing.T) {
	self := Member{ID: 1, Name: "me", PeerURLs: []string{"http://me:2380"}}
	cfg := Config{PeerURLs: []string{"http://127.0.0.1:2380"}}
	if err := checkMove(cfg, self, []Member{self, {ID: 2, PeerURLs: []string{"http://other:2380"}}}); !errors.Is(err, ErrRefused) {
		t.Errorf("got error %v", err)
	}
	if err := checkMove(cfg, self, []Member{self}); err != nil {
		t.Errorf("alone, it got %v", err)
	}
}

func TestOnlyAJoinsPromotionThatTheLogShowsIsTrusted(t *testing.T) {
	added, updated, promoted := change{1, addLearner}, change{2, updateMember}, change{3, addVoter}
	const trusted, stopped, keptRunning = "trusted", "stopped", "kept running"
	for name, tc := range map[string]struct {
		stage    stage
		snapshot role
		log      []change
		want     string
	}{
		"the reply was lost":              {promoting, roleUnknown, []change{added, promoted}, trusted},
		"added inside a snapshot":         {promoting, roleLearner, []change{promoted}, trusted},
		"promoted inside a snapshot":      {promoting, roleVoter, []change{added, updated}, trusted},
		"moved once it was a voter":       {promoting, roleUnknown, []change{added, promoted, updated}, trusted},
		"updated as the join was killed":  {promoting, roleUnknown, []change{added, updated}, stopped},
		"updated inside a snapshot":       {learner, roleLearner, nil, stopped},
		"updated, and then promoted late": {promoting, roleUnknown, []change{added, updated, promoted}, keptRunning},
		"promoted by hand":                {learner, roleUnknown, []change{added, promoted}, keptRunning},
		"a log that says nothing":         {promoting, roleUnknown, nil, keptRunning},
	} {
		err, got := judgePromotion(Member{ID: 2}, note{noteVersion, 2, tc.stage}, roleAfter(tc.snapshot, tc.log)), trusted
		if errors.Is(err, ErrUnconfirmed) {
			got = keptRunning
		} else if err != nil {
			got = stopped
		}
		if got != tc.want || (err != nil && !errors.Is(err, ErrRefused)) {
			t.Errorf("%s: it is %s, with error %v", name, got, err)
		}
	}
}

func TestVoterWithoutALeaderIsBlamedOnlyIfTheOthersHaveOne(t *testing.T) {
	cutOff := Health{Member: Member{ID: 1, Name: "a"}, Complaints: []string{"etcdserver: no leader"}}
	leader := Health{Member: Member{ID: 2, Name: "b"}, Leader: true}
	if got := describeAbsent([]Health{cutOff, leader}); got != "; member a (1) is cut off from the leader" {
		t.Errorf("got %q", got)
	}
	if got := describeAbsent([]Health{cutOff}); got != "" {
		t.Errorf("without a leader, got %q", got)
	}
}

func TestPeerURLIsBlamedOnlyIfThisMachineCouldReachIt(t *testing.T) {
	silent, closed := context.DeadlineExceeded, syscall.ECONNREFUSED
	for name, tc := range map[string]struct {
		peerHost   string
		own, other error
		blamed     bool
	}{
		"another's answers":           {"elsewhere", silent, nil, true},
		"a firewall drops them all":   {"host", silent, silent, false},
		"its own machine says closed": {"host", closed, silent, true},
		"another network says closed": {"elsewhere", closed, closed, false},
		"another cluster answers":     {"elsewhere", errOtherCluster, silent, true},
		"it was not asked":            {"host", errNoURL, nil, false},
	} {
		all := []Health{{Member: Member{PeerURLs: []string{"http://" + tc.peerHost + ":2380"}, ClientURLs: []string{"http://host:2379"}}}, {}}
		if judgePeerURLs(all, []error{tc.own, tc.other}); (all[0].PeerErr != nil) != tc.blamed || all[0].PeerChecked != tc.blamed {
			t.Errorf("%s: got %+v", name, all[0])
		}
	}
}
