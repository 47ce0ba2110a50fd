package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/e2e/harness/traces"
)

// Save writes every pod with its log, the events and the given spans to bin/failures/NAME.
func (c *Cluster) Save(ctx context.Context, name string, spans traces.Spans) (dir string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir = filepath.Join(c.Checkout, "bin", "failures", name)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	var errs []error
	write := func(name string, content []byte, err error) {
		errs = append(errs, err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	content, err := json.MarshalIndent(spans, "", "  ")
	write("spans.json", content, err)
	content, err = c.events(ctx)
	write("events.txt", content, err)

	all, err := c.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return dir, errors.Join(append(errs, err)...)
	}
	for _, pod := range all.Items {
		base := pod.Namespace + "_" + pod.Name
		pod.ManagedFields = nil
		content, err := yaml.Marshal(pod)
		write(base+".yaml", content, err)
		for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
			// Many pods have no such log, so an error is ignored.
			if log, err := c.Kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Previous: previous}).DoRaw(ctx); err == nil {
				write(base+suffix, log, nil)
			}
		}
	}
	return dir, errors.Join(errs...)
}

func (c *Cluster) events(ctx context.Context) (text []byte, err error) {
	events, err := c.Kube.CoreV1().Events("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, e := range events.Items {
		text = fmt.Appendf(text, "%s %s %s/%s %s: %s\n",
			e.CreationTimestamp.Format(time.TimeOnly), e.InvolvedObject.Kind, e.Namespace, e.InvolvedObject.Name, e.Reason, e.Message)
	}
	return text, nil
}
