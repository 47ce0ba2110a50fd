//go:build !race

package membership

import (
	"errors"
	"slices"

	"github.com/tenure/tenure/libs/claim/internal/explore"
)

// Describe writes member ids only as equal or not, and leaves out removed members that nothing refers to.
func (m *model) Describe(f *explore.Form) {
	d := describer{model: m, Form: f}
	for _, member := range m.members {
		if !member.removed {
			d.id(member.ID)
		}
	}
	d.id(0)
	d.intentList(m.intents)
	d.Int(len(m.claims))
	for _, c := range m.claims {
		d.Text(c.key)
		d.Int(c.owner)
	}
	for i := range m.machines {
		j := &m.machines[i]
		d.Int(int(j.status))
		d.Bool(m.mayRefuse(i))
		if d.data(j.disk); j.status == inProgress {
			d.id(j.running)
			d.Bool(j.exited, j.hasClaims, j.hasTurn, j.wasRefused)
			d.Text(j.otherName)
			d.state(&j.state)
		}
	}
	for _, r := range m.late {
		d.Int(r.from)
		d.Bool(r.overtaken)
		d.Int(int(r.action.op))
		d.id(r.action.member.ID)
	}
}

type describer struct {
	*model
	*explore.Form
	ids []ID
}

// id also describes the member, the first time.
func (d *describer) id(id ID) {
	i := slices.Index(d.ids, id)
	if d.Int(i); i >= 0 {
		return
	}
	d.ids = append(d.ids, id)
	if member := d.member(id); d.If(member != nil) {
		d.Int(member.machine)
		d.Text(member.PeerURLs[0])
		d.Bool(member.Learner, member.votes, member.ran, member.removed, member.tampered, slices.Contains(d.dropped, id))
	}
}

func (d *describer) data(disk data) {
	d.id(disk.member)
	d.id(disk.note.Member)
	d.Text(string(disk.note.Stage))
}

func (d *describer) intentList(intents []intent) {
	d.Int(len(intents))
	for _, in := range intents {
		d.Text(in.Name)
		d.Text(in.PeerURLs[0])
		d.id(in.Member)
	}
}

func (d *describer) memberList(members []Member) {
	d.Int(len(members))
	for _, member := range members {
		d.id(member.ID)
		d.Bool(member.Learner, member.Name == "")
	}
}

func (d *describer) err(err error) {
	d.Bool(err == nil, errors.Is(err, errAgain), errors.Is(err, ErrRefused), isTemporary(err))
}

func (d *describer) state(s *state) {
	d.Bool(s.claimsHeld, s.intentRecorded, s.addMayLand, s.promoteAtLeader, s.mayBeVoter, s.undoing, s.boot.err != nil)
	d.id(s.promoted)
	d.Text(s.boot.initialCluster)
	d.Int(s.boot.failures)

	r := &s.round
	// Once a round has failed, all that is left of it is to release what it holds.
	if d.If(r.err != nil) {
		d.err(r.err)
		d.Bool(s.did(opReleaseOtherName))
		return
	}
	d.Int(int(r.done))
	d.data(r.world.data)
	d.Bool(r.exited != nil, r.refusal != nil, r.leaderURL != "")
	d.Int(int(r.role))
	d.memberList(r.membersNow)
	// Once the step is chosen, only a first start still needs the whole member list.
	if !d.If(s.did(opCheckClaims)) || r.step.kind == stepBoot {
		d.memberList(r.world.members)
	}
	if !s.did(opCheckClaims) {
		d.intentList(r.world.intents)
	} else if s.claimsHeld {
		d.Int(int(r.step.kind))
		d.memberList([]Member{r.step.member})
		d.Text(r.step.intent.Name)
		d.id(r.step.intent.Member)
	}
}
