//go:build kind

package kind_test

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/e2e/harness/kind"
	"github.com/tenure/tenure/e2e/harness/traces"
)

const collectorPod = "collector"

// startCollector starts a pod that receives the platform's spans instead of Jaeger. It starts last,
// which shows that the platform comes up without a collector.
func startCollector(ctx context.Context) error {
	pod := kind.NewPod(kind.Namespace, collectorPod, "tenure-demo", "collect", ":4318")
	pod.Name, pod.Labels = collectorPod, map[string]string{"tenure.example.com/receives": "otlp"}
	if _, err := kind.StartPod(ctx, cluster.Kube, pod); !apierrors.IsAlreadyExists(err) {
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
