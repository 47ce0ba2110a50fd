package disaggregated

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
)

// acceptedAnnotation is the hash of a child's template, if the template differs from the role's only
// by what the API server's defaults and mutating webhooks did to it.
const acceptedAnnotation = "tenure.example.com/accepted-template"

// A childTemplate is the part of a child's spec that its pods are built from.
type childTemplate struct {
	Template lwsv1.LeaderWorkerTemplate `json:"leaderWorkerTemplate"`
	Network  lwsv1.NetworkConfig        `json:"networkConfig"`
}

func templateOf(c *lwsv1.LeaderWorkerSet) childTemplate {
	policy := lwsv1.SubdomainShared // LeaderWorkerSet's webhook fills in this default.
	if uniqueSubdomains(c.Spec.NetworkConfig) {
		policy = lwsv1.SubdomainUniquePerReplica
	}
	return childTemplate{c.Spec.LeaderWorkerTemplate, lwsv1.NetworkConfig{SubdomainPolicy: &policy}}
}

func sameTemplate(a, b *lwsv1.LeaderWorkerSet) bool {
	return equality.Semantic.DeepEqual(templateOf(a), templateOf(b))
}

func templateHash(c *lwsv1.LeaderWorkerSet) string {
	canonical, _ := json.Marshal(jsonTree(templateOf(c))) //nolint:errchkjson // It was just decoded from JSON.
	return fmt.Sprintf("%.8x", sha256.Sum256(canonical))
}

// unedited reports whether a current child is known to have its role's template.
func (p *pass) unedited(c child) bool {
	return sameTemplate(c.LeaderWorkerSet, p.wanted(c)) || c.Annotations[acceptedAnnotation] == templateHash(c.LeaderWorkerSet)
}

// checkTemplates returns a problem for the first current child whose template is not its role's. It
// does not correct the template, because LeaderWorkerSet would then replace the pods without regard
// to the role's maxSurge and maxUnavailable.
func (p *pass) checkTemplates(ctx context.Context) error {
	for slice := range int(p.set.Spec.Slices) {
		for _, c := range p.slices[slice] {
			// A legacy child was not built by this operator, so there is nothing to compare it with.
			if !c.current || c.legacy || p.unedited(c) {
				continue
			}
			if err := p.explainDifference(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// explainDifference asks the API server, with dry runs, what it makes of the role's template. If
// that is what the child has, then the difference is not an edit. It tries both an update and a
// create, because a webhook may act on only one of them.
func (p *pass) explainDifference(ctx context.Context, c child) error {
	wanted := p.wanted(c)
	updated, created := c.DeepCopy(), wanted.DeepCopy()
	updated.Spec.LeaderWorkerTemplate, updated.Spec.NetworkConfig = *wanted.Spec.LeaderWorkerTemplate.DeepCopy(), wanted.Spec.NetworkConfig.DeepCopy()
	created.Name, created.GenerateName = "", c.Name+"-"

	expected := wanted
	for _, try := range []struct {
		result *lwsv1.LeaderWorkerSet
		send   func() error
	}{
		{updated, func() error {
			return p.client.Patch(ctx, updated, client.MergeFrom(c.LeaderWorkerSet), client.DryRunAll, strict)
		}},
		{created, func() error { return p.client.Create(ctx, created, client.DryRunAll, strict) }},
	} {
		switch err := explainUnknownFields(c.role, try.send()); {
		case apierrors.IsInvalid(err), apierrors.IsForbidden(err): // This try explains nothing.
		case err != nil:
			return err
		case sameTemplate(c.LeaderWorkerSet, try.result):
			return p.acceptTemplate(ctx, c)
		default:
			expected = try.result
		}
	}
	return problem{templateDiffers, fmt.Sprintf("LeaderWorkerSet %s differs from role %s at spec%s. Undo the edit, or delete the LeaderWorkerSet to have it recreated.",
		c.Name, c.role, firstDifference(jsonTree(templateOf(c.LeaderWorkerSet)), jsonTree(templateOf(expected))))}
}

// acceptTemplate records that the child's template is not an edit. A webhook may give another answer
// later, as when it resolves an image's tag.
func (p *pass) acceptTemplate(ctx context.Context, c child) error {
	next := c.DeepCopy()
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, acceptedAnnotation, templateHash(next))
	// If a webhook would change the template on this write, it would replace the pods. Do without.
	trial := next.DeepCopy()
	if err := p.client.Patch(ctx, trial, client.MergeFrom(c.LeaderWorkerSet), client.DryRunAll); err != nil || !sameTemplate(trial, next) {
		return err
	}
	if err := p.client.Patch(ctx, next, client.MergeFrom(c.LeaderWorkerSet)); err != nil {
		return err
	}
	*c.LeaderWorkerSet = *next
	return nil
}

// firstDifference returns the path, such as ".a[0].b", of the first place where two JSON trees differ.
func firstDifference(a, b any) string {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			for _, key := range append(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))...) {
				if !reflect.DeepEqual(a[key], b[key]) {
					return "." + key + firstDifference(a[key], b[key])
				}
			}
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				if !reflect.DeepEqual(a[i], b[i]) {
					return fmt.Sprintf("[%d]%s", i, firstDifference(a[i], b[i]))
				}
			}
		}
	}
	return ""
}
