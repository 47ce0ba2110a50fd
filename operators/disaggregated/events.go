package disaggregated

import (
	corev1 "k8s.io/api/core/v1"
)

// reportStep emits an Event for a write to a child, if the write is part of a rolling update.
func (p *pass) reportStep(c child, reason, format string, args ...any) {
	if !p.updating {
		return
	}
	if was := p.set.Status; !p.stepped && (was.Revision != p.revision || was.UpdatedReplicas == 0) {
		p.events.Eventf(p.set, nil, corev1.EventTypeNormal, "RollingUpdateStarted", "Update", "Started to roll out revision %s.", p.revision)
	}
	p.stepped = true
	// The recorder merges Events that differ only in their text. Naming the child keeps them apart.
	p.events.Eventf(p.set, c.LeaderWorkerSet, corev1.EventTypeNormal, reason, "Update", format, args...)
}

// reportEnd emits an Event if this pass has deleted the last child of an older revision.
func (p *pass) reportEnd() {
	if p.updating && !p.hasOldChildren() {
		p.events.Eventf(p.set, nil, corev1.EventTypeNormal, "RollingUpdateFinished", "Update", "Revision %s has replaced all older revisions.", p.revision)
	}
}
