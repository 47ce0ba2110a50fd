// Package workload is a small sample of work that only one replica may do at a time.
package workload

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/libs/candidate"
	"github.com/tenure/tenure/libs/candidate/v1alpha1"
)

// Config describes one replica.
type Config struct {
	candidate.Config
	strategies []string
}

// AddFlags defines a flag for each setting except the namespace.
func (c *Config) AddFlags(fs *pflag.FlagSet) {
	host, _ := os.Hostname()
	fs.StringVar(&c.Name, "name", strings.ToLower(host), "name of this replica")
	fs.StringVar(&c.Lease, "lease", "workload", "name of the Lease")
	fs.StringVar(&c.BinaryVersion, "binary-version", "1.0.0", "binary version that this replica reports")
	fs.StringVar(&c.EmulationVersion, "emulation-version", "", "emulation version that this replica reports")
	fs.Int32Var(&c.Priority, "priority", 0, "priority of this replica")
	fs.StringSliceVar(&c.strategies, "strategies", nil, "preferred strategies, best first")
	fs.BoolVar(&c.Fenced, "fenced", false, "name the term in each request, and record the leader in the ConfigMap that has the Lease's name")
	fs.DurationVar(&c.LeaseDuration, "lease-duration", 15*time.Second, "how long the Lease lasts without renewal")
}

// Coordinated runs the replica as a candidate, until ctx ends.
func (c *Config) Coordinated(ctx context.Context, server *rest.Config) error {
	for _, s := range c.strategies {
		c.Strategies = append(c.Strategies, v1alpha1.Strategy(s))
	}
	return Tenure.run(ctx, server, c.Config, func(ctx context.Context, term *candidate.Term) { c.work(ctx, term, server) })
}

// Plain runs the replica in client-go's plain election, which ignores versions.
func (c *Config) Plain(ctx context.Context, server *rest.Config) error {
	slog.InfoContext(ctx, "campaigning")
	return Plain.run(ctx, server, c.Config, func(ctx context.Context, _ *candidate.Term) {
		// The span has the same name as libs/candidate's, so that the report draws both alike.
		ctx, span := otel.Tracer("workload").Start(ctx, "candidate.term",
			trace.WithAttributes(attribute.String("key", c.Lease), attribute.String("holder", c.Name)))
		defer span.End()
		c.work(ctx, nil, server)
	})
}

// Working reports whether a replica's log shows that it is working now.
func Working(log []string) bool {
	for _, line := range slices.Backward(log) {
		if strings.Contains(line, "msg=working") || strings.Contains(line, "work stopped") {
			return strings.Contains(line, "msg=working")
		}
	}
	return false
}

// tokenOf returns "" if term is nil.
func tokenOf(term *candidate.Term) candidate.Token {
	if term == nil {
		return ""
	}
	return term.Token()
}

// work logs. If it is fenced, it also makes a write that the API server admits only during its term.
func (c *Config) work(ctx context.Context, term *candidate.Term, server *rest.Config) {
	configMaps := coreclient.NewForConfigOrDie(term.RESTConfig(server)).ConfigMaps(c.Namespace) // The election has tried this config.
	record := corev1ac.ConfigMap(c.Lease, c.Namespace).WithData(map[string]string{"leader": c.Name, "token": string(tokenOf(term))})
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		slog.InfoContext(ctx, "working", "version", c.BinaryVersion, "token", string(tokenOf(term)))
		if !c.Fenced {
			return
		}
		if _, err := configMaps.Apply(ctx, record, metav1.ApplyOptions{FieldManager: "workload"}); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "the leader was not recorded", "error", err)
		}
	}, 10*time.Second)
	slog.InfoContext(ctx, "work stopped")
}
