package cli

import (
	"cmp"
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
		for _, s := range stores {
			if last := s.GetLastRefusal(); last != nil {
				a.log.WarnContext(ctx, "reports were not taken", "store", s.GetStore().GetId(), "count", s.GetRefusals(),
					"last_region", last.GetRegionId(), "last_reason", last.GetReason())
			}
			a.logDrain(ctx, s)
		}
		return a.showStores(stores...)
	})
}

// logDrain logs what a draining store is waiting for.
func (a *app) logDrain(ctx context.Context, store *pb.StoreStatus) {
	if store.GetState() == pb.StoreState_STORE_STATE_DRAINING {
		a.log.InfoContext(ctx, "draining", "store", store.GetStore().GetId(), "status", drainStatus(store))
	}
}

// drainStatus returns what the drain is waiting for. A primary of an older release does not report
// that, and the result is then the number of replicas.
func drainStatus(store *pb.StoreStatus) string {
	return cmp.Or(store.GetDrainWaitsFor(), fmt.Sprintf("it has %d replicas", store.GetReplicas()))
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
		id                 uint64
		cancel, wait, gone bool
	)
	cmd := &cobra.Command{
		Use: "drain STORE-ID", Short: "Move every replica off a store, and then remove the store permanently",
		Long: `Move every replica off a store, and then remove the store permanently.

The drain continues after this command exits, and survives failovers. The store is
removed once it confirms that it is empty. A store that is dead, or that does not
count its replicas, cannot confirm that: make sure it has stopped, and use --gone.
Once a store is removed, its id can never be used again.`,
		Example: "  tenure drain 4\n  tenure drain 4 --wait --timeout 1h\n  tenure drain 4 --cancel\n  tenure drain 4 --gone",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) (err error) {
			if id, err = strconv.ParseUint(args[0], 10, 64); err != nil {
				return fmt.Errorf("%q is not a store id: see tenure stores", args[0])
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&cancel, "cancel", false, "put a draining store back in service")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the store is removed, within --timeout")
	cmd.Flags().BoolVar(&gone, "gone", false, "remove a drained store that has stopped permanently, and so cannot confirm that it is empty")
	cmd.MarkFlagsMutuallyExclusive("cancel", "wait", "gone")
	return a.withScheduling(cmd, func(ctx context.Context, client *scheduling.Client) error {
		request := client.Drain
		if cancel {
			request = client.CancelDrain
		} else if gone {
			request = client.RemoveGone
		}
		store, err := request(ctx, id)
		if err == nil && !cancel && !gone {
			a.logDrain(ctx, store)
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
	for logged := drainStatus(store); store.GetState() == pb.StoreState_STORE_STATE_DRAINING; {
		if status := drainStatus(store); status != logged {
			logged = status
			a.logDrain(ctx, store)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("store %d is still draining (%s): %w", id, logged, context.Cause(ctx))
		}
		stores, err := client.Stores(ctx)
		if err != nil {
			return nil, fmt.Errorf("store %d is still draining: %w", id, err)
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
