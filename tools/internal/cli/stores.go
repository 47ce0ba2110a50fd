package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

func (a *app) stores() *cobra.Command {
	return a.withScheduling(&cobra.Command{
		Use: "stores", Short: "List the Scheduling service's stores", Example: "  tenure stores\n  tenure stores -o json",
	}, func(ctx context.Context, client *scheduling.Client) error {
		stores, err := client.Stores(ctx)
		if err != nil {
			return err
		}
		a.warnIfHeldBack(ctx, client)
		return a.showStores(stores...)
	})
}

func (a *app) showStores(stores ...*pb.StoreStatus) error {
	header := []string{"ID", "ADDRESS", "ZONE", "STATE", "REPLICAS", "LEADERS", "USED", "CAPACITY", "SILENT"}
	return showMessages(a.output, stores, header, func(s *pb.StoreStatus) []string {
		var capacity, silent string
		if s.GetSilentFor() != nil {
			capacity, silent = humanize.IBytes(s.GetStore().GetCapacityBytes()), s.GetSilentFor().AsDuration().Round(time.Second).String()
		}
		return []string{
			storeCell(s.GetStore().GetId()), s.GetStore().GetAddress(), s.GetStore().GetLabels()["zone"], s.GetState().Word(),
			fmt.Sprint(s.GetReplicas()), fmt.Sprint(s.GetLeaders()), humanize.IBytes(s.GetUsedBytes()), capacity, silent,
		}
	})
}

func (a *app) drain() *cobra.Command {
	var (
		id           uint64
		cancel, wait bool
	)
	cmd := &cobra.Command{
		Use: "drain STORE-ID", Short: "Move every replica off a store, and then remove it for good",
		Long: `Move every replica off a store, and then remove it for good.

The drain goes on after this command has ended, and through failovers. Once the
store is removed, its id can never be used again.`,
		Example: "  tenure drain 4\n  tenure drain 4 --wait --timeout 1h\n  tenure drain 4 --cancel",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) (err error) {
			if id, err = strconv.ParseUint(args[0], 10, 64); err != nil {
				return fmt.Errorf("%q is not a store id: see tenure stores", args[0])
			}
			if cancel && wait {
				return usage("--cancel leaves nothing to --wait for")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&cancel, "cancel", false, "put a draining store back in service")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the store is removed, within --timeout")
	return a.withScheduling(cmd, func(ctx context.Context, client *scheduling.Client) error {
		request := client.Drain
		if cancel {
			request = client.CancelDrain
		}
		store, err := request(ctx, id)
		if err == nil && !cancel {
			a.warnIfHeldBack(ctx, client)
		}
		if err == nil && wait {
			store, err = a.awaitRemoval(ctx, client, store)
		}
		if err != nil {
			return err
		}
		return a.showStores(store)
	})
}

func (a *app) awaitRemoval(ctx context.Context, client *scheduling.Client, store *pb.StoreStatus) (*pb.StoreStatus, error) {
	id := store.GetStore().GetId()
	for logged := uint64(0); store.GetState() == pb.StoreState_STORE_STATE_DRAINING; {
		if store.GetReplicas() != logged {
			logged = store.GetReplicas()
			a.log.InfoContext(ctx, "draining", "store", id, "replicas", logged)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			if store.GetReplicas() == 0 {
				return nil, fmt.Errorf("store %d seems empty, but is removed only once the reported regions cover every key: %w", id, context.Cause(ctx))
			}
			return nil, fmt.Errorf("store %d still has %d replicas, and goes on draining: %w", id, store.GetReplicas(), context.Cause(ctx))
		}
		stores, err := client.Stores(ctx)
		if err != nil {
			return nil, fmt.Errorf("store %d goes on draining: %w", id, err)
		}
		at := slices.IndexFunc(stores, func(s *pb.StoreStatus) bool { return s.GetStore().GetId() == id })
		if at < 0 {
			return nil, fmt.Errorf("store %d is no longer known", id)
		}
		store = stores[at]
	}
	if store.GetState() != pb.StoreState_STORE_STATE_REMOVED {
		return nil, fmt.Errorf("someone cancelled the drain of store %d", id)
	}
	return store, nil
}
