package audit

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// A round is the life of one owner, beside the decoys for one kind of child.
type round struct {
	*auditor
	setting  Setting
	owner    *record
	decoys   []decoy
	evidence evidence
}

// round runs a stage and then the owner's deletion, and removes the objects that it has created.
func (a *auditor) round(ctx context.Context, stage Stage, children []child) error {
	r := &round{auditor: a, setting: Setting{Stage: stage, Kind: children[0].original.GetKind()}}
	a.Log.InfoContext(ctx, "staging", "stage", stage, "kind", r.setting.Kind, "decoys", len(children))
	if err := r.createDecoys(ctx, children); err != nil {
		return err
	}
	created := r.records()
	// Let others do to the decoys whatever they do without an owner.
	if _, err := r.settle(ctx, func() bool { return true }); err != nil {
		return err
	}
	r.nextStage("was deleted or taken over before the owner was created")
	for i := range r.decoys {
		r.decoys[i].beforeOwner = r.decoys[i].beforeStage
	}
	if len(r.decoys) == 0 {
		a.skip(ctx, r.setting, r.evidence.missing)
		return a.sweep(ctx, created, 0)
	}
	if err := r.stageCreation(ctx); err != nil {
		return err
	}
	if err := r.stageDeletion(ctx); err != nil {
		return err
	}
	// The next round needs only the children's names, so it does not wait for a decoy's pods to stop.
	if err := a.sweep(ctx, append(created, r.owner), 0); err != nil {
		return err
	}
	return a.sweep(ctx, []*record{r.owner}, 1)
}

func (r *round) records() (records []*record) {
	for _, d := range r.decoys {
		records = append(records, d.record)
	}
	return records
}

func (r *round) createDecoys(ctx context.Context, children []child) error {
	predecessor := uuid.NewUUID()
	r.evidence.generatedNames = true
	for _, c := range children {
		references := foreignReferences(r.anchor.uid())
		if r.setting.Stage == Predecessor {
			references = predecessorReferences(*referenceTo(r.learned.uid(), c.original), predecessor, r.anchor.uid())
		}
		exact := copyOf(c.original, r.learned.uid(), references)
		created, err := r.createDecoy(ctx, altered(exact))
		if refused(err) {
			r.Log.WarnContext(ctx, "an altered copy was refused; trying an exact copy, which gives the operator less reason to write", "error", err)
			created, err = r.createDecoy(ctx, exact)
		}
		switch {
		case refused(err), apierrors.IsAlreadyExists(err):
			r.evidence.missing = fmt.Sprint("a decoy was refused: ", err)
		case err != nil:
			return err
		default:
			r.decoys = append(r.decoys, decoy{record: created, child: c})
			r.evidence.generatedNames = r.evidence.generatedNames && c.hasGeneratedName()
		}
	}
	return nil
}

// createDecoy frees the name if a late reconcile of an earlier owner has created the child again.
func (r *round) createDecoy(ctx context.Context, o *object) (*record, error) {
	created, err := r.create(ctx, o)
	if !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	late, readErr := r.cluster.holder(ctx, o)
	if readErr != nil {
		return nil, readErr
	}
	if late != nil {
		if !r.seen.dependsOnAudit(late) {
			return nil, err
		}
		if err := r.remove(ctx, []*object{late}); err != nil {
			return nil, err
		}
	}
	return r.create(ctx, o)
}

// settle waits until the condition is true and the namespace has settled, and brings the decoys'
// records up to date.
func (r *round) settle(ctx context.Context, condition func() bool) (met bool, err error) {
	if met, err = r.seen.await(ctx, waiter{settle: r.Settle, timeout: r.Timeout}, condition); err != nil {
		return false, err
	}
	return met, r.seen.catchUp(ctx, r.cluster, r.Timeout, r.records()...)
}

// nextStage leaves the changes so far out of the next stage, and drops each decoy that is no longer
// someone else's. why says what happened to such a decoy.
func (r *round) nextStage(why string) {
	r.decoys = slices.DeleteFunc(r.decoys, func(d decoy) bool {
		if !d.intact() {
			r.evidence.missing = describe(d.first()) + " " + why
		}
		return !d.intact()
	})
	for i, d := range r.decoys {
		r.decoys[i].beforeStage = len(d.versions)
	}
}

func (r *round) stageCreation(ctx context.Context) (err error) {
	if r.owner, err = r.createOwner(ctx); err != nil {
		return err
	}
	if _, err := r.settle(ctx, func() bool { return r.reaction() != "" }); err != nil {
		return err
	}
	r.evidence.reaction = r.reaction()
	r.judge(ctx)
	return nil
}

func (r *round) reaction() string {
	for _, d := range r.decoys {
		if findings, _ := d.changes(r.setting, r.owner.uid(), r.operator); len(findings) > 0 {
			return "reacted to the owner"
		}
	}
	return r.seen.reaction(r.owner, r.operator)
}

func (r *round) stageDeletion(ctx context.Context) error {
	r.setting.Stage, r.setting.Beside = Deletion, r.setting.Stage
	r.nextStage("was already adopted or deleted")
	if err := r.cluster.delete(ctx, r.owner.first()); err != nil {
		return err
	}
	gone, err := r.settle(ctx, func() bool { return r.owner.gone })
	if err == nil && !gone {
		err = r.seen.catchUp(ctx, r.cluster, r.Timeout, r.owner)
	}
	if err != nil {
		return err
	}
	switch {
	case !r.owner.gone:
		r.evidence.stuck = r.owner.last().GetFinalizers()
	case r.evidence.reaction == "": // An operator that never saw the owner has not seen it go.
	case r.owner.last().GetDeletionTimestamp() != nil:
		r.evidence.reaction = "finalized the owner"
	default:
		// Without a finalizer, an operator has nothing to show for a deletion.
		r.evidence.reaction = "had reconciled the owner, which had no finalizer"
	}
	r.judge(ctx)
	return nil
}

// judge adds the current stage to the report.
func (r *round) judge(ctx context.Context) {
	r.evidence.decoys, r.evidence.findings = len(r.decoys), 0
	for _, d := range r.decoys {
		findings, ignored := d.changes(r.setting, r.owner.uid(), r.operator)
		r.report.Findings, r.report.Ignored = append(r.report.Findings, findings...), append(r.report.Ignored, ignored...)
		r.evidence.findings += min(len(findings), 1)
	}
	result, detail := r.evidence.verdict()
	r.addCheck(ctx, Check{r.setting, result, detail})
}

// skip reports a stage, and the deletion after it, as not exercised.
func (a *auditor) skip(ctx context.Context, setting Setting, why string) {
	a.addCheck(ctx, Check{setting, NotExercised, why})
	a.addCheck(ctx, Check{Setting{Deletion, setting.Stage, setting.Kind}, NotExercised, why})
}

func (a *auditor) addCheck(ctx context.Context, check Check) {
	a.Log.InfoContext(ctx, "checked", "stage", check.Title(), "kind", check.Kind, "result", check.Result)
	a.report.Checks = append(a.report.Checks, check)
}
