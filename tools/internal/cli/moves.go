package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func (a *app) moves() *cobra.Command {
	return a.withScheduling(&cobra.Command{
		Use: "moves", Short: "List the Scheduling service's last 100 replica moves, and those in progress", Example: "  tenure moves\n  tenure moves -o json",
	}, func(ctx context.Context, client *scheduling.Client) error {
		resp, err := client.Moves(ctx)
		if err != nil {
			return err
		}
		a.logHeldBack(ctx, resp)
		header := []string{"ID", "REGION", "REASON", "FROM", "TO", "STEP", "OUTCOME", "DURATION"}
		return showMessages(a.output, resp.GetMoves(), header, func(m *pb.Move) []string {
			return []string{
				fmt.Sprint(m.GetId()), fmt.Sprint(m.GetRegionId()), m.GetReason().Word(), storeCell(m.GetFromStoreId()), storeCell(m.GetToStoreId()),
				m.GetStep().Word(), cmp.Or(m.GetOutcome().Word(), "in_flight"), m.GetDuration().AsDuration().Round(time.Millisecond).String(),
			}
		})
	})
}

// warnIfHeldBack logs why the primary is not starting moves, and which reports it disputes. That
// tells the user why replica counts are incomplete or do not change.
func (a *app) warnIfHeldBack(ctx context.Context, client *scheduling.Client) {
	moves, _ := client.Moves(ctx) // Ignore the error: the command's own calls will report it.
	a.logHeldBack(ctx, moves)
}

func (a *app) logHeldBack(ctx context.Context, moves *pb.ListMovesResponse) {
	if moves.GetHeldBack() != "" {
		a.log.WarnContext(ctx, "no move can begin", "reason", moves.GetHeldBack())
	}
	for _, d := range moves.GetDisputes() {
		a.log.WarnContext(ctx, "a report is disputed and held back", "store", d.GetStoreId(), "region", d.GetRegionId(), "reason", d.GetReason())
	}
	if more := moves.GetDisputeCount() - uint64(len(moves.GetDisputes())); more > 0 {
		a.log.WarnContext(ctx, "more reports are disputed", "count", more)
	}
}
