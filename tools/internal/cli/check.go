package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/claim/membership"
	"github.com/tenure/tenure/libs/claim/revision"
)

type checkRow struct {
	Name     string `json:"name"`
	Property string `json:"property"`
	Passed   bool   `json:"passed"`
	Problem  string `json:"problem,omitempty"`
}

func (a *app) check() *cobra.Command {
	var (
		cfg     revision.CheckConfig
		cluster bool
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check that a store is safe for claims",
		Long: `Check that an etcd-compatible store is safe for claims, through each of --endpoints.

The check makes a few hundred small writes under a scratch prefix, and deletes them
afterwards. The store may be in use. A fault during the check, such as a leader
change, makes it fail.

It also warns about each member that runs an etcd release with a known unsafe bug.
Such a warning does not fail the check.`,
		Example: "  tenure check --cluster\n  tenure check --private --endpoints 127.0.0.1:2379",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&cluster, "cluster", false, "check through every voting member in the member list")
	cmd.Flags().BoolVar(&cfg.Private, "private", false, "also check that reads do not advance the revision; only for a store that nothing else writes to")
	cmd.Flags().DurationVar(&cfg.Timeout, "timeout", 20*time.Second, "time limit for each check")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, endpoints := cmd.Context(), a.etcd.Endpoints
		client, err := a.etcd.Dial(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		members, listErr := a.inspect(ctx, client)
		if cluster {
			if endpoints, err = a.voterURLs(members); cmp.Or(listErr, err) != nil {
				return cmp.Or(listErr, err)
			}
		}
		for _, endpoint := range endpoints {
			one := a.etcd
			one.Endpoints = []string{endpoint}
			client, err := one.Dial(ctx)
			if err != nil {
				return err
			}
			defer client.Close()
			cfg.Members = append(cfg.Members, client)
		}
		a.warnAboutVersions(ctx, members, listErr, cfg.Members)
		cfg.Prefix = a.etcd.Prefix
		return a.runChecks(ctx, cfg)
	}
	return cmd
}

func (a *app) runChecks(ctx context.Context, cfg revision.CheckConfig) error {
	rows, g := []checkRow{}, grid{{"CHECK", "RESULT", "PROPERTY"}}
	err := revision.Check(ctx, cfg, func(r revision.Result) {
		row, verdict := checkRow{Name: r.Name, Property: r.Property, Passed: r.Err == nil}, "ok"
		if r.Err != nil {
			row.Problem, verdict = r.Err.Error(), "FAILED"
		}
		a.log.InfoContext(ctx, "checked", "check", r.Name, "passed", row.Passed)
		rows, g = append(rows, row), append(g, []string{r.Name, verdict, r.Property})
	})
	if err != nil {
		err = errors.New(err.Error()) // Keep only the text, so that a timeout exits as a failed check, not as "unreachable".
	}
	return errors.Join(show(a.output, rows, g), err)
}

// voterURLs returns one client URL of each voter that has started.
func (a *app) voterURLs(members []membership.Health) (urls []string, err error) {
	for _, m := range members {
		if m.Learner || len(m.ClientURLs) == 0 {
			continue
		}
		// If the member did not answer, use one of its URLs anyway. Dialling it then fails with the
		// real reason and the matching exit status.
		url := cmp.Or(append([]string{m.URL}, a.etcd.Choose(m.ClientURLs)...)...)
		if url == "" {
			return nil, fmt.Errorf("%v: %w", m.Member, m.Err)
		}
		urls = append(urls, url)
	}
	return urls, nil
}
