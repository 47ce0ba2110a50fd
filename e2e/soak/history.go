package soak

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A history is what etcd stored, and what the workers reported that they did. Tokens put the
// holders of a name in order, so each check is exact and needs no search for a valid order.
//
// That relies on tokens being unique: two acquisitions with the same token would look like one. So
// the history also counts the acquisitions of each name and token, and more than one is a
// violation.
type history struct {
	firstSeen       map[string]time.Time // every entry that has been seen in etcd
	newest          map[string]int64     // the largest token in any entry, by name
	kept            []string             // the entries that must still be in etcd
	stale, vanished []string             // a message for each write that broke a guarantee

	acquired     map[acquisition]int
	acknowledged []string
	terms        servedTerms
}

// servedTerms has the times at which a worker found its term, or its tenure of a shard, valid.
type servedTerms map[acquisition][]int64

// addOutput parses a worker's standard output.
func (terms servedTerms) addOutput(output string) {
	for line := range strings.Lines(output) {
		var (
			held acquisition
			at   int64
		)
		if parses(line, servedFormat, &held.name, &held.token, &at) {
			terms[held] = append(terms[held], at)
		}
	}
}

// overlaps returns a message for each term that was still valid after the next had begun.
func (terms servedTerms) overlaps() (problems []string) {
	all := slices.SortedFunc(maps.Keys(terms), func(a, b acquisition) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.token, b.token)) })
	for i := 1; i < len(all); i++ {
		former, next := all[i-1], all[i]
		if overlap := slices.Max(terms[former]) - slices.Min(terms[next]); overlap >= 0 && former.name == next.name {
			problems = append(problems, fmt.Sprintf("token %d of %s still served %v after token %d had begun", former.token, former.name, time.Duration(overlap), next.token))
		}
	}
	return problems
}

type acquisition struct {
	name  string
	token int64
}

func newHistory() *history {
	return &history{
		firstSeen: map[string]time.Time{}, newest: map[string]int64{},
		acquired: map[acquisition]int{}, terms: servedTerms{},
	}
}

// addEntries takes all entries now in etcd, in revision order, and returns those that can be deleted.
func (h *history) addEntries(entries []string, now time.Time) (done []string) {
	stored := sets.New(entries...)
	for _, entry := range h.kept {
		if !stored.Has(entry) {
			h.vanished = append(h.vanished, "a stored write vanished: "+entry)
		}
	}
	h.kept = nil
	for _, entry := range entries {
		var write acquisition
		if h.firstSeen[entry].IsZero() && parses(entry, entryFormat, &write.name, &write.token, new(int)) {
			newest := h.newest[write.name]
			if write.token < newest {
				h.stale = append(h.stale, fmt.Sprintf("%s took a write of token %d after one of token %d", write.name, write.token, newest))
			}
			h.firstSeen[entry], h.newest[write.name] = now, max(newest, write.token)
		}
		if now.Sub(h.firstSeen[entry]) < retention {
			h.kept = append(h.kept, entry)
		} else {
			done = append(done, entry)
		}
	}
	return done
}

// addOutput parses a worker's standard output.
func (h *history) addOutput(output string) {
	h.terms.addOutput(output)
	for line := range strings.Lines(output) {
		var (
			entry, name string
			token       int64
		)
		switch {
		case parses(line, ackFormat, &entry):
			h.acknowledged = append(h.acknowledged, entry)
		case parses(line, beganFormat, &name, &token):
			h.acquired[acquisition{name, token}]++
		}
	}
}

func parses(text, format string, into ...any) bool {
	_, err := fmt.Sscanf(text, format, into...)
	return err == nil
}

// check returns the first ten violations of the guarantees.
func (h *history) check() error {
	problems := slices.Concat(h.stale, h.vanished, h.terms.overlaps())
	for _, entry := range h.acknowledged {
		if h.firstSeen[entry].IsZero() {
			problems = append(problems, "an acknowledged write was lost: "+entry)
		}
	}
	for a, times := range h.acquired {
		if times > 1 {
			problems = append(problems, fmt.Sprintf("%s was acquired %d times with token %d", a.name, times, a.token))
		}
	}
	if len(h.acknowledged) == 0 || len(h.terms) == 0 {
		problems = append(problems, "the workers did nothing")
	}
	return firstTen(problems)
}

// firstTen returns an error with the first ten problems, or nil if there are none.
func firstTen(problems []string) error {
	if len(problems) > 0 {
		return errors.New(strings.Join(problems[:min(len(problems), 10)], "\n"))
	}
	return nil
}
