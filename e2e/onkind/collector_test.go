//go:build kind

package onkind_test

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/e2e/kind"
	"github.com/tenure/tenure/e2e/pods"
	"github.com/tenure/tenure/e2e/traces"
)

const collectorPod = "collector"

// startCollector puts a pod in Jaeger's place. The platform has come up with none.
func startCollector(ctx context.Context) error {
	pod := pods.New(kind.Namespace, collectorPod, "tenure-demo", "collect", ":4318")
	pod.Name, pod.Labels = collectorPod, map[string]string{"tenure.example.com/receives": "otlp"}
	if _, err := pods.Start(ctx, cluster.Kube, pod); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// collected returns the spans that the platform has sent.
func collected(ctx context.Context) (spans traces.Spans, err error) {
	log, err := cluster.Kube.CoreV1().Pods(kind.Namespace).GetLogs(collectorPod, &corev1.PodLogOptions{}).DoRaw(ctx)
	for line := range strings.Lines(string(log)) {
		// The last line may be half written.
		if span := (traces.Span{}); json.Unmarshal([]byte(line), &span) == nil {
			spans = append(spans, span)
		}
	}
	return spans, err
}
