package membership

import (
	"slices"
	"strings"
)

const intentVersion = 1

// An intent says that a joiner is about to add, or has added, a learner.
type intent struct {
	Version  int      `json:"v"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peer_urls"`
	// Member is zero until the add is known to have worked. The join does not start etcd before it
	// is set, but a supervisor such as systemd may, with settings from an earlier join.
	Member ID `json:"member"`

	live bool // when the intent was read, its joiner held the claim on the name
}

// unconfirmed reports whether m is the intent's learner, and is listed as a voter. A join
// deletes its intent once it knows that the member votes.
func (in intent) unconfirmed(m Member) bool { return !m.Learner && m.ID == in.Member }

// ownsLearner reports whether m is a learner that was added for this intent. Until the intent has
// the member's id, it goes by peer URLs and name.
func (in intent) ownsLearner(m Member) bool {
	if in.Member != 0 {
		return m.Learner && m.ID == in.Member
	}
	return m.Learner && (m.Name == "" || m.Name == in.Name) && slices.Equal(addresses(m.PeerURLs), addresses(in.PeerURLs))
}

// A world is what a joiner has just observed.
type world struct {
	cluster ID
	members []Member
	intents []intent
	// dropped means that a join has marked the data directory's member as a learner that it
	// removed.
	dropped bool
	data    data
}

// A stepKind is a phase of a join.
type stepKind int

const (
	stepAdd       stepKind = iota // record the intent and add a learner
	stepRemove                    // remove the intent's learner, unless its joiner is alive
	stepBoot                      // start the joiner's learner for the first time
	stepPromote                   // promote the learner when it is ready
	stepFinish                    // the member is listed as a voter: confirm that, and clean up
	stepStartOver                 // rename the removed learner's data, and join again
)

// A step is what a joiner has to do next, and the member and intent that it concerns.
type step struct {
	kind   stepKind
	member Member
	intent intent
}

// chooseStep returns the step that the cluster and the data directory call for, or the reason
// to refuse the join. It is pure. [decide] turns the step into requests.
func chooseStep(cfg Config, w world) (step, error) {
	if w.data.present() {
		return chooseStepWithData(cfg, w)
	}
	var pending []step // learners that joins have added
	for _, m := range w.members {
		i := slices.IndexFunc(w.intents, func(in intent) bool { return in.ownsLearner(m) })
		switch {
		case i >= 0:
			pending = append(pending, step{stepRemove, m, w.intents[i]})
		case m.Name == cfg.Name:
			return step{}, takenError("the name "+cfg.Name, m)
		case overlap(m.PeerURLs, cfg.PeerURLs):
			return step{}, takenError("a peer URL in "+strings.Join(cfg.PeerURLs, ","), m)
		}
	}
	for _, a := range pending {
		// A learner that has ever run must not run again on empty data, because the leader
		// remembers which entries it acknowledged. The note shows that this is the disk that the
		// learner was added for.
		unused := a.member.Name == "" && (a.intent.Member == 0 || w.data.note == note{noteVersion, a.member.ID, learner})
		if a.intent.Name == cfg.Name && unused && slices.Equal(addresses(a.member.PeerURLs), addresses(cfg.PeerURLs)) {
			a.kind = stepBoot
			return a, nil
		}
	}
	if len(pending) > 0 {
		return pending[0], nil
	}
	return step{kind: stepAdd}, nil
}

func chooseStepWithData(cfg Config, w world) (step, error) {
	d := w.data
	self, listed := byID(w.members, d.member)
	joinUnfinished := d.unfinished() && d.note.Member == d.member
	moveErr := checkMove(cfg, self, w.members)
	switch {
	case d.cluster != w.cluster:
		return step{}, refuse("%s belongs to cluster %v, and %s is cluster %v: name the right cluster, or use another --data-dir",
			cfg.DataDir, d.cluster, strings.Join(cfg.Cluster.Endpoints, ","), w.cluster)
	case listed && self.Name != "" && self.Name != cfg.Name && !overlap(self.PeerURLs, cfg.PeerURLs):
		return step{}, refuse("%s belongs to %v, which has another name and other peer URLs: use another --data-dir", cfg.DataDir, self)
	case listed && moveErr != nil:
		return step{}, moveErr
	case listed && self.Learner && (joinUnfinished || slices.ContainsFunc(w.intents, func(in intent) bool { return in.Name == cfg.Name && in.ownsLearner(self) })):
		return step{kind: stepPromote, member: self}, nil
	case listed:
		return step{kind: stepFinish, member: self}, nil
	case joinUnfinished && (d.note.Stage == learner || w.dropped):
		return step{kind: stepStartOver}, nil
	default:
		return step{}, refuse("%s belongs to member %v, which was removed from the cluster: to join as a new member, move that folder away or use another --data-dir",
			cfg.DataDir, d.member)
	}
}

// checkMove refuses peer URLs that differ from the member's, unless they can be applied.
func checkMove(cfg Config, self Member, members []Member) error {
	if len(cfg.PeerURLs) == 0 || self.HasPeerURLs(cfg.PeerURLs) {
		return nil
	}
	if self.Learner {
		// In older versions of etcd, updating a learner makes the member list show it as a voter
		// for ever, although it stays a learner in Raft.
		return refuse("%v is a learner at %s, and a learner cannot move: start it there, or run \"tenure leave %v\" and join again",
			self, strings.Join(self.PeerURLs, ","), self.ID)
	}
	others := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.ID == self.ID })
	if owner, ok := find(others, func(m Member) bool { return overlap(m.PeerURLs, cfg.PeerURLs) }); ok {
		return refuse("%v cannot move from %s: a peer URL in %s belongs to %v", self, strings.Join(self.PeerURLs, ","), strings.Join(cfg.PeerURLs, ","), owner)
	}
	return checkLoopbackURLs(Config{PeerURLs: cfg.PeerURLs}, others)
}

func takenError(what string, by Member) error {
	return refuse("%s belongs to %v: if that member has lost its data or will never start, remove it with \"tenure leave %v\"", what, by, by.ID)
}
