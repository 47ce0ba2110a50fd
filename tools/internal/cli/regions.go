package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tenure/tenure/libs/api/scheduling"
	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// A key is the value of a flag that takes a region key. It accepts Go's escapes, so a key can be
// copied from the table.
type key []byte

func (k *key) String() string { return string(*k) }
func (*key) Type() string     { return "key" }

func (k *key) Set(text string) error {
	unquoted, err := strconv.Unquote(`"` + text + `"`)
	if err != nil || !utf8.ValidString(text) {
		return errors.New(`write a byte as \xff, a backslash as \\ and a quote as \"`)
	}
	*k = key(unquoted)
	return nil
}

func (a *app) regions() *cobra.Command {
	var (
		lookUpKey, from key
		id, store       uint64
		limit           uint
	)
	cmd := &cobra.Command{
		Use: "regions", Short: "List regions, or look one up by key or id", Args: cobra.NoArgs,
		Long: `List regions, or look one up by key or id.

In PEERS, L marks a learner and ? a peer that is lagging. Keys are written with Go's
escapes, such as \x00; JSON has them in base64.`,
		Example: "  tenure regions --store 4 --limit 0\n  tenure regions --key 'users/\\x01'\n  tenure regions --id 17 -o json",
	}
	fs := cmd.Flags()
	fs.Var(&lookUpKey, "key", "show the region that holds this key")
	fs.Uint64Var(&id, "id", 0, "show this region")
	fs.Var(&from, "from", "list from the region that holds this key")
	fs.Uint64Var(&store, "store", 0, "list only regions with a peer on this store")
	fs.UintVar(&limit, "limit", 100, "list at most this many; 0 for all")
	cmd.MarkFlagsMutuallyExclusive("key", "id", "from")
	cmd.MarkFlagsMutuallyExclusive("key", "id", "store")

	return a.withScheduling(cmd, func(ctx context.Context, client *scheduling.Client) error {
		if byKey := fs.Changed("key"); byKey || fs.Changed("id") {
			lookUp := func() (*pb.Region, error) { return client.RegionByID(ctx, id) }
			if byKey {
				lookUp = func() (*pb.Region, error) { return client.RegionByKey(ctx, lookUpKey) }
			}
			region, err := lookUp()
			if err != nil {
				return err
			}
			return a.showRegions(region)
		}
		a.warnIfHeldBack(ctx, client)
		var regions []*pb.Region
		for region, err := range client.Regions(ctx, from) {
			if err != nil {
				return err
			}
			if store != 0 && region.Peer(store) == nil {
				continue
			}
			if limit != 0 && uint(len(regions)) == limit {
				a.log.InfoContext(ctx, "there are more regions; --limit 0 lists them all")
				break
			}
			regions = append(regions, region)
		}
		return a.showRegions(regions...)
	})
}

func (a *app) showRegions(regions ...*pb.Region) error {
	return showMessages(a.output, regions, []string{"ID", "START", "END", "VERSION", "CONF", "LEADER", "PEERS", "SIZE"}, func(r *pb.Region) []string {
		peers := make([]string, len(r.GetPeers()))
		for i, p := range r.GetPeers() {
			if peers[i] = storeCell(p.GetStoreId()); p.GetLearner() {
				peers[i] += "L"
			}
			if p.GetLagging() {
				peers[i] += "?"
			}
		}
		return []string{
			fmt.Sprint(r.GetId()), fmt.Sprintf("%+q", r.GetStartKey()), fmt.Sprintf("%+q", r.GetEndKey()),
			fmt.Sprint(r.GetEpoch().GetVersion()), fmt.Sprint(r.GetEpoch().GetConfVersion()),
			storeCell(r.GetLeaderStoreId()), strings.Join(peers, ","), humanize.IBytes(r.GetSizeBytes()),
		}
	})
}
