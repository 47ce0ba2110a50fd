//go:build kind

package kind_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/e2e/harness"
	"github.com/tenure/tenure/e2e/harness/load"
	"github.com/tenure/tenure/libs/api/tso"
)

// commandBlocks returns the shell blocks in the last section of the guide to backups.
func (f *fixture) commandBlocks() (blocks []string) {
	page, err := os.ReadFile(filepath.Join(cluster.Checkout, "docs", "guides", "backups.md"))
	f.Must(err)
	_, section, _ := strings.Cut(string(page), "## On Kubernetes")
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func (f *fixture) runBlock(block string) {
	cmd := exec.CommandContext(f.Ctx, "sh", "-exc", block) //nolint:gosec // It is from the checkout.
	cmd.Dir, cmd.Env = cluster.Checkout, slices.Concat(os.Environ(), access.Env)
	output, err := cmd.CombinedOutput()
	f.Require(err == nil, "the guide's commands, which need kubectl, failed: %v\n%s", err, output)
}

// newestToken waits until both services have a primary whose token is above floor, and returns the larger token.
func (f *fixture) newestToken(floor int64) (newest int64) {
	for _, service := range []string{"tso", "scheduling"} {
		f.Until(service+" has a new primary", func() bool {
			held := ask[[]struct{ Token int64 }](f, "holders", harness.Key(service, "primary"))
			if len(held) == 0 {
				return false
			}
			f.Require(held[0].Token > floor, "%s has the token %d, after %d", service, held[0].Token, floor)
			newest = max(newest, held[0].Token)
			return true
		})
	}
	return newest
}

func TestRestoreFromTheGuideRepeatsNoTokenOrTimestamp(t *testing.T) {
	f := newFixture(t)
	blocks := f.commandBlocks()
	f.Require(len(blocks) == 2, "the guide has %d blocks of commands", len(blocks))
	client := load.NewClient(f.Scope, access.TSO())
	calls := load.Start(f.Scope, 2, load.Paced(client.Get, 10*time.Millisecond))
	before := f.awaitVoters(3)
	f.runBlock(blocks[0])

	f.tenure("transfer", "tso")
	lost := f.newestToken(0)
	f.Must(client.Advance(f.Ctx, tso.At(time.Now().Add(55*time.Second)), false))
	calls.Gap()
	f.runBlock(blocks[1])

	f.Require(f.awaitVoters(3)["etcd-0"] != before["etcd-0"], "etcd-0 is still the old member")
	f.newestToken(lost)
	calls.Gap()
	f.Must(calls.Stop().Violation())
	f.tenure("stores")
}
