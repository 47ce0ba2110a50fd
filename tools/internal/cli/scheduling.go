package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// withScheduling sets cmd to call run with a client of the Scheduling service.
func (a *app) withScheduling(cmd *cobra.Command, run func(context.Context, *scheduling.Client) error) *cobra.Command {
	var o serviceOptions
	o.addFlags(cmd.Flags(), "scheduling")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd.Context(), a, o, scheduling.New, run)
	}
	return cmd
}

// message wraps a protobuf message, so that encoding/json prints protobuf's JSON form.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m.Message)
}

// showMessages prints a JSON array, or a table with a row for each message.
func showMessages[M proto.Message](f format, all []M, header []string, row func(M) []string) error {
	values, g := make([]json.Marshaler, len(all)), grid{header}
	for i, m := range all {
		values[i], g = message{m}, append(g, row(m))
	}
	return show(f, values, g)
}

// storeCell formats a store id for a table. Zero means no store, and is left blank.
func storeCell(id uint64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(id, 10)
}

func (a *app) scheduling() *cobra.Command {
	cmd := &cobra.Command{
		Use: "scheduling", Short: "Show the Scheduling service's settings, or change those given as flags",
		Example: "  tenure scheduling\n  tenure scheduling --replicas 5\n  tenure scheduling --paused\n  tenure scheduling --paused=false",
	}
	fs := cmd.Flags()
	replicas := fs.Uint32("replicas", 0, "number of voting replicas for each region")
	paused := fs.Bool("paused", false, "start no new moves; those in progress continue")
	movesPerStore := fs.Uint32("moves-per-store", 0, "how many moves a store may take part in at once")
	disconnectAfter := fs.Duration("disconnect-after", 0, "how long a store may be silent before it counts as disconnected")
	downAfter := fs.Duration("down-after", 0, "how long a store may be silent before its replicas are replaced")
	moveTimeout := fs.Duration("move-timeout", 0, "how long a move may take")

	return a.withScheduling(cmd, func(ctx context.Context, client *scheduling.Client) error {
		s, err := client.UpdateSettings(ctx, &pb.Settings{
			Replicas:        ifGiven(cmd, "replicas", replicas),
			Paused:          ifGiven(cmd, "paused", paused),
			MovesPerStore:   ifGiven(cmd, "moves-per-store", movesPerStore),
			DisconnectAfter: ifGiven(cmd, "disconnect-after", durationpb.New(*disconnectAfter)),
			DownAfter:       ifGiven(cmd, "down-after", durationpb.New(*downAfter)),
			MoveTimeout:     ifGiven(cmd, "move-timeout", durationpb.New(*moveTimeout)),
		})
		if err != nil {
			return err
		}
		return show(a.output, message{s}, grid{
			{"REPLICAS", "PAUSED", "MOVES-PER-STORE", "DISCONNECT-AFTER", "DOWN-AFTER", "MOVE-TIMEOUT"},
			{
				fmt.Sprint(s.GetReplicas()), fmt.Sprint(s.GetPaused()), fmt.Sprint(s.GetMovesPerStore()),
				s.GetDisconnectAfter().AsDuration().String(), s.GetDownAfter().AsDuration().String(), s.GetMoveTimeout().AsDuration().String(),
			},
		})
	})
}

func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}
