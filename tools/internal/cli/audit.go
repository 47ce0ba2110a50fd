package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/tools/internal/audit"
)

func (a *app) audit() *cobra.Command {
	var (
		file, owner string
		cfg         = audit.Config{Plan: os.Stderr}
	)
	cmd := &cobra.Command{
		Use:   "audit -f FILE",
		Short: "Test whether a running operator changes, adopts or deletes objects that are not its own",
		Long: `Test whether a running operator changes, adopts or deletes objects that are not its own.

The audit creates the resource in FILE in a scratch namespace, and learns its children.
Then it puts decoys under the children's names, and watches what the operator does:

  foreign      another controller has the decoys, and the resource is created
  predecessor  a deleted resource of the same name has them, and it is created again
  deletion     the resource is deleted beside each of those

It cleans up at the end, or when it is interrupted. A second interrupt stops that.
The operator really acts on the resource, so use a test cluster.

It exits with 0 if there is no finding, and with 1 if there is one or if nothing was
exercised.`,
		Example: "  tenure audit -f config/samples/app.yaml\n  tenure audit -f app.yaml --namespace watched -o json",
		Args:    cobra.NoArgs,
	}
	fs := cmd.Flags()
	fs.StringVarP(&file, "filename", "f", "", "YAML or JSON `file` with the resource and the objects that it needs; - for standard input")
	fs.StringVar(&owner, "owner", "", "the resource to audit, as `KIND[/NAME]`, if the file has several")
	kubeconfig := kubeconfigFlags(fs, &clientcmd.ConfigOverrides{})
	fs.StringVarP(&cfg.Namespace, "namespace", "n", "", "an existing namespace to work in, for an operator that watches only that one (default: a new one)")
	fs.DurationVar(&cfg.Settle, "settle", 2*time.Second, "how long nothing must change before the operator counts as done")
	timeout := timeoutFlag(cmd, 30*time.Second, "each wait for the operator")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch problems := validation.ValidateNamespaceName(cfg.Namespace, false); {
		case file == "":
			return usage("-f is required: name a file with a resource that the operator reconciles")
		case cfg.Settle <= 0 || *timeout <= cfg.Settle:
			return usage("--settle (%v) must be above 0, and below --timeout (%v)", cfg.Settle, *timeout)
		case cfg.Namespace != "" && len(problems) > 0:
			return usage("--namespace: %s", problems[0])
		}
		if cfg.Manifest, err = readManifest(cmd.Context(), file, owner); err != nil {
			return err
		}
		if cfg.Server, _, err = loadKubeconfig(kubeconfig); err != nil {
			return err
		}
		cfg.Timeout, cfg.Log = *timeout, a.log
		return a.runAudit(cmd.Context(), cfg)
	}
	return cmd
}

func readManifest(ctx context.Context, path, owner string) (audit.Manifest, error) {
	var manifest audit.Manifest
	// Read in the background, so that an interrupt also ends a wait for standard input.
	done := make(chan error, 1)
	go func() {
		file, err := os.Stdin, error(nil)
		if path != "-" {
			file, err = os.Open(path) //nolint:gosec // The user's own file.
		}
		if err == nil {
			defer file.Close()
			manifest, err = audit.ReadManifest(file, owner)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return audit.Manifest{}, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return manifest, usage("-f %s: %w", path, err)
		}
		return manifest, nil
	}
}

func (a *app) runAudit(ctx context.Context, cfg audit.Config) error {
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not end the program before it has cleaned up.
	cleanup, stop := a.untilSecondInterrupt(ctx)
	defer stop()
	report, err := audit.Run(ctx, cleanup, cfg)
	if errors.As(err, new(audit.InputError)) {
		return usageError{err}
	} else if report == nil {
		return err
	}
	if len(report.Ignored) > 0 && a.output == table {
		a.log.InfoContext(ctx, "others than the operator also changed decoys; -o json lists what was ignored", "changes", len(report.Ignored))
	}
	if err := errors.Join(err, a.showAudit(report)); err != nil {
		return err
	}
	switch {
	case report.Result == audit.Failed:
		return fmt.Errorf("the operator touched objects that are not its own (findings: %d)", len(report.Findings))
	case len(report.Children) == 0:
		return fmt.Errorf("not exercised: no object has an owner reference to %s. Check that the operator runs; if it watches only one namespace, pass --namespace", report.Owner)
	case report.Result == audit.NotExercised:
		return errors.New("not exercised: no check passed or failed")
	}
	a.log.InfoContext(ctx, "no finding", "result", report.Result)
	return nil
}

// untilSecondInterrupt returns a context that outlasts ctx, which ends at the first interrupt.
func (a *app) untilSecondInterrupt(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if _, ok := <-signals; ok {
			a.log.WarnContext(ctx, "interrupted; interrupt again to exit without cleaning up")
			<-signals
		}
		cancel(errors.New("interrupted again"))
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
	}
}

func (a *app) showAudit(report *audit.Report) error {
	checks := grid{{"STAGE", "KIND", "RESULT", "DETAIL"}}
	for _, c := range report.Checks {
		checks = append(checks, []string{c.Title(), c.Kind, string(c.Result), c.Detail})
	}
	findings := grid{{"STAGE", "OBJECT", "FINDING", "MANAGER", "FIELDS"}}
	for _, f := range report.Findings {
		findings = append(findings, []string{f.Title(), f.Kind + "/" + f.Name, string(f.Action), f.Manager, strings.Join(f.Fields, ", ")})
	}
	return show(a.output, report, checks, findings)
}
