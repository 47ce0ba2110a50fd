package kind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/e2e/pods"
	"github.com/tenure/tenure/e2e/races"
	"github.com/tenure/tenure/e2e/traces"
)

// resultMark starts the line of a director's log that has the result.
const resultMark = "result: "

// Direct is the director's side of [Cluster.Race].
func Direct(ctx context.Context, race races.Race, log io.Writer) error {
	venue, err := races.OnPods(ctx)
	if err != nil {
		return err
	}
	defer venue.Close()
	result, err := json.Marshal(venue.Run(ctx, race))
	if err != nil {
		return err
	}
	if err := venue.Forward(ctx); err != nil {
		fmt.Fprintln(log, "the trace was not forwarded:", err)
	}
	_, err = fmt.Fprintf(log, "%s%s\n", resultMark, result)
	return err
}

// Race runs a race as pods, and removes them. If it goes wrong, [Cluster.Save] runs first.
func (c *Cluster) Race(ctx context.Context, race races.Race) (result races.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	spec := pods.NewDirector("direct", race.Name)
	container := &spec.Spec.Containers[0]
	container.Env = append(container.Env, corev1.EnvVar{Name: traces.EndpointVariable, Value: "http://otlp." + Namespace + ".svc:4318/v1/traces"})
	director, err := pods.Start(ctx, c.Kube, spec)
	if director == nil {
		return result, err
	}
	defer func() { err = errors.Join(err, c.dismiss(context.WithoutCancel(ctx), director)) }()
	if err == nil {
		result, err = awaitResult(ctx, director)
	}
	result.Repeat = "tenure-demo race " + race.Name
	if (err != nil || result.Err() != nil) && !errors.Is(ctx.Err(), context.Canceled) {
		dir, saveErr := c.Save(context.WithoutCancel(ctx), race.Name, result.Spans)
		result.Saved, err = dir, errors.Join(err, saveErr)
	}
	return result, err
}

func awaitResult(ctx context.Context, director *pods.Pod) (result races.Result, err error) {
	var log strings.Builder
	status, err := director.Follow(ctx, &log)
	if err != nil {
		return result, err
	}
	for line := range strings.Lines(log.String()) {
		if text, ok := strings.CutPrefix(line, resultMark); ok {
			return result, json.Unmarshal([]byte(text), &result)
		}
	}
	return result, fmt.Errorf("the director exited with status %d and no result:\n%s", status, &log)
}

func (c *Cluster) dismiss(ctx context.Context, director *pods.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	err := director.Delete(ctx)
	labs, listErr := c.Kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: pods.DirectorLabel + "=" + director.Name})
	if listErr != nil {
		return errors.Join(err, listErr)
	}
	for _, lab := range labs.Items {
		err = errors.Join(err, c.Kube.CoreV1().Namespaces().Delete(ctx, lab.Name, *metav1.NewPreconditionDeleteOptions(string(lab.UID))))
	}
	return err
}
