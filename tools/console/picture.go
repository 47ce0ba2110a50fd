package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/libs/claim/holders"
)

// A picture is everything that is known at one moment, except for the earlier tenures. It never changes.
type picture struct {
	at         time.Time
	Sources    []status
	Etcd       etcdPicture
	Kubernetes kubernetesPicture
	names      []name // in no order
}

// A nameID is an etcd key, or the "namespace/name" of a Lease.
type nameID struct {
	key   string
	lease bool
}

// A name is anything that has a lane.
type name struct {
	id      nameID
	section sectionID
	// path is what the name is called in its section. Names are grouped at its slashes.
	path      string
	last      holders.Tenure
	forgotten time.Time
	refusals  []refusal
	source    *status
}

type refusal struct {
	At   time.Time
	Text string
}

// appendRefusal keeps the last hundred.
func appendRefusal(all []refusal, r refusal) []refusal { return append(all[max(len(all)-99, 0):], r) }

// silent reports whether the holder on record has stopped renewing.
func (n *name) silent() bool { return isSilent(n.last, n.source) }

func isSilent(t holders.Tenure, source *status) bool {
	return t.Current() && t.HeldUntil.Before(source.AsOf)
}

// changedAt is when the name last got or lost a holder.
func (n *name) changedAt() time.Time { return cmp.Or(n.last.End, n.last.Start) }

// A sectionID is a kind of name, as the URL spells it.
type sectionID string

const (
	services  sectionID = "services"
	jobs      sectionID = "jobs"
	claims    sectionID = "claims"
	shards    sectionID = "shards"
	leases    sectionID = "leases"
	addresses sectionID = "addresses"
	joins     sectionID = "joins"
)

type section struct {
	id            sectionID
	heading, noun string
	// lanes is how many lanes it may have while other sections are shown too.
	lanes int
}

// sections are in the order of the page.
var sections = []section{
	{services, "Services", "services", 8},
	{jobs, "Jobs", "jobs", 6},
	{claims, "Claims and elections", "names", 6},
	{shards, "Shards", "shards", 6},
	{leases, "Kubernetes Leases", "Leases", 6},
	{addresses, "Addresses", "addresses", 2},
	{joins, "etcd joins", "claims", 1},
}

// pictureLasts is how long a picture is shared between requests, so that many tabs cost little more than one.
const pictureLasts = 200 * time.Millisecond

func (c *Console) picture() *picture {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest != nil && time.Since(c.latest.at) < pictureLasts {
		return c.latest
	}
	p := &picture{at: time.Now()}
	if c.etcd != nil {
		c.etcd.addTo(p)
	}
	for i := range p.names {
		n := &p.names[i]
		n.refusals = append(n.refusals, c.reported[n.id.key]...)
	}
	if c.kubernetes != nil {
		c.kubernetes.addTo(p)
	}
	c.latest = p
	return p
}

// tenures returns those of a name, the oldest first.
func (c *Console) tenures(id nameID) []holders.Tenure {
	if id.lease {
		return c.kubernetes.tenures(id.key)
	}
	return c.etcd.journal.Tenures(id.key)
}

// byNumber orders texts so that shard-9 comes before shard-10.
func byNumber(a, b string) int {
	stem := func(text string) string {
		for len(text) > 0 && text[len(text)-1] >= '0' && text[len(text)-1] <= '9' {
			text = text[:len(text)-1]
		}
		return text
	}
	if order := strings.Compare(stem(a), stem(b)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// AnyLive reports whether some source is up to date.
func (p *picture) AnyLive() bool {
	return slices.ContainsFunc(p.Sources, func(s status) bool { return s.State == live })
}
