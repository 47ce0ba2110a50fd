package cli

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/api/hostkeys"
	"github.com/tenure/tenure/libs/claim/holders"
)

const nameHelp = `NAME is a service, a name that was given to "tenure run" (followed by /SHARD if it
has --shards), or the key of a claim, an election or a shard.`

// resolve returns the key that a NAME stands for. If it is neither a service nor a job, it is a key.
func (a *app) resolve(ctx context.Context, client *clientv3.Client, name string) (string, error) {
	if name == "" {
		return "", usage("the name must not be empty")
	}
	var (
		used   []string
		denied error
	)
	keys := []string{a.etcd.Under(hostkeys.Primary(name)), a.etcd.Under(hostkeys.Primary(hostkeys.RunService(name))), name}
	if job, number := path.Split(name); job != "" {
		keys = append(keys, a.etcd.Under(hostkeys.Fleet(hostkeys.RunService(strings.TrimSuffix(job, "/"))))+"/shards/"+number)
	}
	for _, key := range keys {
		switch exists, err := holders.Exists(ctx, client, key); {
		case isDenied(err):
			denied = err
		case err != nil:
			return "", err
		case exists:
			used = append(used, key)
		}
	}
	switch {
	case len(used) == 1:
		return used[0], nil
	case slices.Contains(used, name):
		return name, nil
	case len(used) > 1:
		return "", usage("%q could be several things: give one of the keys %q", name, used)
	case denied != nil:
		return "", denied
	default:
		return "", fmt.Errorf("%w: there is no claim, election or history at any of the keys %q; a job's shard is NAME/NUMBER", errNoSuchName, keys)
	}
}
