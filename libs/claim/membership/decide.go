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
	// Member is zero until the add is known to have worked. The join starts no
	// etcd before it is set, though a supervisor with earlier settings may.
	Member ID `json:"member"`

	live bool // its joiner held the name when the intent was read
}

// unconfirmed reports whether m is the intent's learner, and is listed as a voter. A join
// deletes its intent once it knows that the member votes.
func (in intent) unconfirmed(m Member) bool { return !m.Learner && m.ID == in.Member }

func (in intent) covers(m Member) bool {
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
	// dropped means that the member in data was removed as a learner.
	dropped bool
	data    data
}

type verb int

const (
	add     verb = iota // record the intent and add a learner
	reap                // remove the intent's learner, unless its joiner lives
	boot                // start the joiner's learner for the first time
	promote             // promote it when it is ready
	finish              // it is a voter
	restart             // set the data aside, and begin again
)

type action struct {
	verb   verb
	member Member
	intent intent
}

// decide returns the joiner's next step. It has no clock and makes no request.
func decide(cfg Config, w world) (action, error) {
	if w.data.present() {
		return decideWithData(cfg, w)
	}
	var pending []action // learners that joins have added
	for _, m := range w.members {
		i := slices.IndexFunc(w.intents, func(in intent) bool { return in.covers(m) })
		switch {
		case i >= 0:
			pending = append(pending, action{reap, m, w.intents[i]})
		case m.Name == cfg.Name:
			return action{}, taken("the name "+cfg.Name, m)
		case overlap(m.PeerURLs, cfg.PeerURLs):
			return action{}, taken("a peer URL in "+strings.Join(cfg.PeerURLs, ","), m)
		}
	}
	for _, a := range pending {
		// A learner that has ever run must not run again on empty data: the leader
		// remembers what it acknowledged. The note shows that this is the same disk.
		unused := a.member.Name == "" && (a.intent.Member == 0 || w.data.note == note{noteVersion, a.member.ID, learner})
		if a.intent.Name == cfg.Name && unused && slices.Equal(addresses(a.member.PeerURLs), addresses(cfg.PeerURLs)) {
			a.verb = boot
			return a, nil
		}
	}
	if len(pending) > 0 {
		return pending[0], nil
	}
	return action{verb: add}, nil
}

func decideWithData(cfg Config, w world) (action, error) {
	d := w.data
	self, listed := byID(w.members, d.member)
	made := d.unfinished() && d.note.Member == d.member
	moveErr := checkMove(cfg, self, w.members)
	switch {
	case d.cluster != w.cluster:
		return action{}, refuse("%s belongs to cluster %v, and %s is cluster %v: name the right cluster, or use another --data-dir",
			cfg.DataDir, d.cluster, strings.Join(cfg.Cluster.Endpoints, ","), w.cluster)
	case listed && self.Name != "" && self.Name != cfg.Name && !overlap(self.PeerURLs, cfg.PeerURLs):
		return action{}, refuse("%s belongs to %v, which has another name and other peer URLs: use another --data-dir", cfg.DataDir, self)
	case listed && moveErr != nil:
		return action{}, moveErr
	case listed && self.Learner && (made || slices.ContainsFunc(w.intents, func(in intent) bool { return in.Name == cfg.Name && in.covers(self) })):
		return action{verb: promote, member: self}, nil
	case listed:
		return action{verb: finish, member: self}, nil
	case made && (d.note.Stage == learner || w.dropped):
		return action{verb: restart}, nil
	default:
		return action{}, refuse("%s belongs to member %v, which was removed from the cluster: to join as a new member, move that folder away or use another --data-dir",
			cfg.DataDir, d.member)
	}
}

// checkMove refuses peer URLs that differ from the member's, unless they can be applied.
func checkMove(cfg Config, self Member, members []Member) error {
	if len(cfg.PeerURLs) == 0 || self.HasPeerURLs(cfg.PeerURLs) {
		return nil
	}
	if self.Learner {
		// In older versions of etcd, an update would list it as a voter for good without making it one.
		return refuse("%v is a learner at %s, and a learner cannot move: start it there, or run \"tenure leave %v\" and join again",
			self, strings.Join(self.PeerURLs, ","), self.ID)
	}
	others := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.ID == self.ID })
	if owner, ok := find(others, func(m Member) bool { return overlap(m.PeerURLs, cfg.PeerURLs) }); ok {
		return refuse("%v cannot move from %s: a peer URL in %s belongs to %v", self, strings.Join(self.PeerURLs, ","), strings.Join(cfg.PeerURLs, ","), owner)
	}
	return checkReach(Config{PeerURLs: cfg.PeerURLs}, others)
}

func taken(what string, by Member) error {
	return refuse("%s belongs to %v: if that member has lost its data or will never start, remove it with \"tenure leave %v\"", what, by, by.ID)
}
