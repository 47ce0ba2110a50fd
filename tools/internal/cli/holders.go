package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim"
	"github.com/tenure/tenure/libs/claim/holders"
)

// renewalLimit is how long a command watches a term to see whether it is renewed. That is enough for
// the default term of "tenure run".
const renewalLimit = 9 * time.Second

type holdingRow struct {
	Key    string       `json:"key"`
	Kind   holders.Kind `json:"kind"`
	Holder string       `json:"holder"`
	Token  claim.Token  `json:"token"`
	Since  time.Time    `json:"since,omitzero"`
	// Waiters and Renewed are not set in a watch. Renewed is yes, no, ended or unknown.
	Waiters []string `json:"waiters,omitempty"`
	Renewed string   `json:"renewed,omitempty"`
}

func rowOf(h holders.Holding) holdingRow {
	return holdingRow{Key: h.Key, Kind: h.Kind, Holder: h.Holder, Token: h.Token, Since: h.Since, Waiters: h.Waiters}
}

func (a *app) holders() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use: "holders [PREFIX]", Short: "List who holds each claim, term, shard and registration",
		Long: `List who holds each claim, term, shard and registration under a prefix, or in all of etcd.

RENEWED is "no" for a holder that has not renewed within half its TTL or term length.
To tell, the command watches each term for that long, and for 9 s at most.`,
		Example: "  tenure holders\n  tenure holders /billing/ --watch", Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "print each tenure that begins or ends, until Ctrl-C")
	list := a.withEtcd(cmd, func(ctx context.Context, client *clientv3.Client, args []string) error {
		return a.listHolders(ctx, client, strings.Join(args, ""))
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if watch {
			err = a.watchHolders(cmd.Context(), strings.Join(args, ""))
		} else {
			err = list(cmd, args)
		}
		if isDenied(err) {
			return fmt.Errorf("%w; the user must be allowed to read every key that begins with PREFIX", err)
		}
		return err
	}
	return cmd
}

func (a *app) listHolders(ctx context.Context, client *clientv3.Client, prefix string) error {
	held, err := holders.List(ctx, client, prefix)
	if err == nil {
		err = holders.NewMonitor(client).Await(ctx, held, renewalTime(ctx))
	}
	if err != nil {
		return err
	}
	if len(held) == 0 {
		a.log.InfoContext(ctx, "nothing is held", "prefix", prefix)
	}
	rows, table := []holdingRow{}, grid{{"KEY", "KIND", "HOLDER", "TOKEN", "AGE", "RENEWED", "WAITERS"}}
	for _, h := range held {
		row, age, waiters := rowOf(h), "", strings.Join(h.Waiters, ", ")
		row.Renewed = map[holders.Renewal]string{holders.Renewed: "yes", holders.Stopped: "no", holders.Over: "ended", holders.Unchecked: "unknown"}[h.Renewal]
		if !h.Since.IsZero() {
			age = max(time.Since(h.Since), 0).Round(time.Second).String()
		}
		if n := len(h.Waiters); n > 3 {
			waiters = fmt.Sprintf("%s and %d more", strings.Join(h.Waiters[:3], ", "), n-3)
		}
		rows, table = append(rows, row), append(table, []string{h.Key, string(h.Kind), h.Holder, fmt.Sprint(h.Token), age, row.Renewed, waiters})
	}
	return show(a.output, rows, table)
}

// renewalTime is renewalLimit, or less if --timeout would otherwise end the command.
func renewalTime(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(renewalLimit, time.Until(deadline)*2/3)
	}
	return renewalLimit
}

func (a *app) watchHolders(ctx context.Context, prefix string) error {
	client, err := a.etcd.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	a.log.InfoContext(ctx, "watching", "prefix", prefix)
	err = holders.Watch(ctx, client, prefix, func(event holders.Event, h holders.Holding) {
		if a.output == table {
			fmt.Printf("%s  %-8s  %s  %s  token %d\n", time.Now().Format("15:04:05.000"), event, cell(h.Key), cell(h.Holder), h.Token)
			return
		}
		_ = json.NewEncoder(os.Stdout).Encode(struct { // A closed pipe ends the process.
			Time  time.Time     `json:"time"`
			Event holders.Event `json:"event"`
			holdingRow
		}{time.Now(), event, rowOf(h)})
	})
	if ctx.Err() != nil {
		return nil // Ctrl-C is how a watch ends.
	}
	return err
}
