package ownership_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestPruneDeletesOnlyChildrenThatAreNotKept(t *testing.T) {
	f := newFixture(t)
	job := &batchv1.Job{ObjectMeta: f.meta("wanted"), Spec: batchv1.JobSpec{Template: f.deployment("").Spec.Template}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	former := f.replaceOwner()
	stay := []client.Object{
		f.seed(f.secret("wanted"), f.owner), f.seed(f.secret("foreign"), former), f.seed(f.secret("orphan"), nil),
		f.seed(f.deployment("of-another-kind"), f.owner),
	}
	// With its default policy, the deleted Job would remain until the garbage collector had orphaned its pods.
	unwanted := []client.Object{f.seed(f.secret("unwanted"), f.owner), f.seed(job, f.owner)}
	prune := func(keep ...client.Object) error {
		return f.client().Prune(f.ctx, keep, &corev1.SecretList{}, &batchv1.JobList{})
	}
	if prune(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "wanted"}}) == nil || f.client().Prune(f.ctx, nil) == nil {
		t.Error("it took an object without a namespace, or no kind")
	}

	f.ok(prune(f.secret("wanted"), &appsv1.Deployment{ObjectMeta: f.meta("unwanted")}))
	for _, obj := range stay {
		f.untouched(obj)
	}
	for _, obj := range unwanted {
		if f.stored(obj) != nil {
			t.Fatalf("the %T is still there", obj)
		}
		f.awaitGone(obj)
	}
	f.requests.Store(0)
	if f.ok(prune(f.secret("wanted"))); f.requests.Load() != 0 {
		t.Errorf("with nothing to delete it made %d requests", f.requests.Load())
	}
}
