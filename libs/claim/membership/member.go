package membership

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tenure/tenure/libs/claim/registry"
)

// An ID identifies a member or a cluster. As text it is hexadecimal, as in etcdctl.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 16) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*id = ID(n)
	return err
}

// A Member is an entry of etcd's member list.
type Member struct {
	ID ID
	// Name and ClientURLs are empty until the member has started.
	Name                 string
	PeerURLs, ClientURLs []string
	Learner              bool
}

// String names the member for a person.
func (m Member) String() string {
	if m.Name == "" {
		return fmt.Sprintf("unstarted member %v at %s", m.ID, strings.Join(m.PeerURLs, ","))
	}
	return fmt.Sprintf("member %s (%v)", m.Name, m.ID)
}

// HasPeerURLs reports whether urls are the member's peer URLs, ignoring order and differences of
// spelling such as the host name's case.
func (m Member) HasPeerURLs(urls []string) bool {
	secure := func(urls []string) []string {
		return addresses(slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return !strings.HasPrefix(strings.ToLower(url), "https:") }))
	}
	return slices.Equal(addresses(m.PeerURLs), addresses(urls)) && slices.Equal(secure(m.PeerURLs), secure(urls))
}

// Members converts etcd's member list, and orders it by name and id.
func Members(list *clientv3.MemberListResponse) []Member {
	members := make([]Member, len(list.Members))
	for i, m := range list.Members {
		members[i] = Member{ID: ID(m.ID), Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, Learner: m.IsLearner}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members
}

func find(members []Member, match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(members, match); i >= 0 {
		return members[i], true
	}
	return Member{}, false
}

func byID(members []Member, id ID) (Member, bool) {
	return find(members, func(m Member) bool { return m.ID == id })
}

// addresses returns the canonical host:port of each URL, sorted and without duplicates.
func addresses(urls []string) []string {
	all := make([]string, len(urls))
	for i, url := range urls {
		address, _ := registry.CanonicalAddress(url)
		all[i] = cmp.Or(address, url)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func overlap(a, b []string) bool {
	theirs := addresses(b)
	return slices.ContainsFunc(addresses(a), func(address string) bool { return slices.Contains(theirs, address) })
}

// InitialCluster renders etcd's --initial-cluster for the member self, which is to
// be called name. It lists every peer URL of every member. A started member keeps
// its name, and a nameless one gets its hexadecimal id.
//
// etcd merges entries that have the same name, and splits on "," and "=". So a member whose name is
// a duplicate, or contains one of those characters, is listed by its id too. That is harmless: etcd
// matches the other members by URL, and ignores their names.
func InitialCluster(members []Member, self ID, name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	if _, ok := byID(members, self); !ok {
		return "", fmt.Errorf("member %v is not in the member list", self)
	}
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	names, taken := map[ID]string{self: name}, map[string]bool{name: true}
	for _, m := range members {
		if m.ID != self && checkName(m.Name) == nil && !taken[m.Name] {
			names[m.ID], taken[m.Name] = m.Name, true
		}
	}
	var entries []string
	for _, m := range members {
		label, named := names[m.ID]
		if !named {
			for label = m.ID.String(); taken[label]; {
				label += "-"
			}
			taken[label] = true
		}
		for _, url := range m.PeerURLs {
			entries = append(entries, label+"="+url)
		}
	}
	return strings.Join(entries, ","), nil
}
