package holders_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenure/tenure/libs/claim/claimtest"
	"github.com/tenure/tenure/libs/claim/holders"
	. "github.com/tenure/tenure/libs/claim/internal/testkit"
)

func (f fixture) startJournal(prefix string) *holders.Journal {
	journal, client := new(holders.Journal), Dial(f, f.etcd.ClientConfig())
	Go(f, func() error { return journal.Run(f.Context(), client, prefix) })
	Eventually(f, "the journal has read etcd", func() bool { return !journal.AsOf().IsZero() })
	return journal
}

func TestJournalBeginsWithTheHistoryAndFollowsWhatComesAfter(t *testing.T) {
	f := newFixture(t, claimtest.Config{})
	for i := range 600 { // More than a page, none of which is a name.
		Put(t, f.client, fmt.Sprint("/test/data/", i), "value")
	}
	OK(t, f.acquire(f.holder(f.client, "earlier"), key).Release(f.ctx))
	held := f.acquire(f.holder(f.client, "present"), key)
	f.acquire(f.holder(f.client, "elsewhere"), "/other")
	journal := f.startJournal("/test/")

	later := f.holder(f.client, "later")
	acquired := Go(t, func() error { _, err := later.Acquire(f.ctx, key, []byte("data")); return err })
	Eventually(t, "it has seen the wait", func() bool { return len(journal.Names()[0].Waits) > 0 })
	OK(t, held.Release(f.ctx))
	OK(t, Next(t, acquired))
	Eventually(t, "it has seen the new holder", func() bool { return journal.Names()[0].Last.Holder == "later" })

	var got []string
	for _, tenure := range journal.Tenures(key) {
		got = append(got, fmt.Sprintf("%s %s %v %s", tenure.Holder, tenure.Ended, tenure.Current(), tenure.Data))
	}
	if want := "earlier released false ,present released false ,later  true data"; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if names := journal.Names(); len(names) != 1 || names[0].Waits[0].Waiter != "later" || names[0].Waits[0].HeldBy != "present" {
		t.Errorf("the names are %+v", names)
	}
}

func TestJournalIsUpToDateWhenItSaysSoDespiteASilentMemberOrNoQuorum(t *testing.T) {
	f := newFixture(t, claimtest.Config{Members: 3, Private: true})
	journal := f.startJournal("")
	for member := range 3 {
		client := Dial(t, f.etcd.ClientConfig((member+1)%3))
		holder, key, heal := f.holder(client, "a"), fmt.Sprint(key, member), f.etcd.Silence(member)
		f.acquire(holder, key)
		for range 2 { // The first check may have begun before the claim.
			since := time.Now()
			Eventually(t, "it says that it is up to date", func() bool { return journal.AsOf().After(since) })
		}
		if len(journal.Tenures(key)) != 1 {
			t.Errorf("with member %d silent, it has missed a claim", member)
		}
		heal()
	}
	f.etcd.Stop(0, 1)
	Eventually(t, "it is out of date", func() bool { return time.Since(journal.AsOf()) > 3*time.Second })
	OK(t, f.etcd.Restart(f.ctx))
	restarted := time.Now()
	Eventually(t, "it is up to date", func() bool { return journal.AsOf().After(restarted) })
}
