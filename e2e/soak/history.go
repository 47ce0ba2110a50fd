package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A history is what etcd stored, and what the workers reported that they did. Tokens put the holders
// of a name in order, so each check is exact and needs no search for a valid order. The tokens are
// tested too: two acquisitions with the same token would look like one, so acquisitions are counted.
type history struct {
	stored          map[string]bool      // every entry that has been seen in etcd
	newest          map[string]int64     // the largest token in any entry, by name
	kept            map[string]time.Time // the entries that must still be in etcd, and when each was first seen
	stale, vanished []string

	acquired     map[acquisition]int
	acknowledged []string
	terms        map[int64]served // by token
}

type acquisition struct {
	name  string
	token int64
}

// served is the first and last time at which a worker found its term valid.
type served struct{ first, last int64 }

func newHistory() *history {
	return &history{
		stored: map[string]bool{}, kept: map[string]time.Time{}, newest: map[string]int64{},
		acquired: map[acquisition]int{}, terms: map[int64]served{},
	}
}

// addEntries takes all entries now in etcd, in revision order, and returns those that can be deleted.
func (h *history) addEntries(entries []string, now time.Time) (done []string) {
	before := h.kept
	h.kept = map[string]time.Time{}
	for _, entry := range entries {
		if !h.stored[entry] {
			h.addEntry(entry)
			before[entry] = now
		}
		if since := before[entry]; now.Sub(since) < retention {
			h.kept[entry] = since
		} else {
			done = append(done, entry)
		}
		delete(before, entry)
	}
	for entry := range before {
		h.vanished = append(h.vanished, "a stored write vanished: "+entry)
	}
	return done
}

func (h *history) addEntry(entry string) {
	var (
		name          string
		token, serial int64
	)
	if _, err := fmt.Sscanf(entry, entryFormat, &name, &token, &serial); err != nil {
		return
	}
	if token < h.newest[name] {
		h.stale = append(h.stale, fmt.Sprintf("%s took a write of token %d after one of token %d", name, token, h.newest[name]))
	}
	h.stored[entry], h.newest[name] = true, max(h.newest[name], token)
}

// addOutput parses a worker's standard output.
func (h *history) addOutput(output string) {
	for line := range strings.Lines(output) {
		var (
			entry, name string
			token, at   int64
		)
		if _, err := fmt.Sscanf(line, ackFormat, &entry); err == nil {
			h.acknowledged = append(h.acknowledged, entry)
		} else if _, err := fmt.Sscanf(line, beganFormat, &name, &token); err == nil {
			h.acquired[acquisition{name, token}]++
		} else if _, err := fmt.Sscanf(line, servedFormat, &token, &at); err == nil {
			term, known := h.terms[token]
			if !known {
				term = served{at, at}
			}
			h.terms[token] = served{min(term.first, at), max(term.last, at)}
		}
	}
}

func (h *history) check() error {
	problems := slices.Concat(h.stale, h.vanished)
	for _, entry := range h.acknowledged {
		if !h.stored[entry] {
			problems = append(problems, "an acknowledged write was lost: "+entry)
		}
	}
	for a, times := range h.acquired {
		if times > 1 {
			problems = append(problems, fmt.Sprintf("%s was acquired %d times with token %d", a.name, times, a.token))
		}
	}
	var before int64
	for _, token := range slices.Sorted(maps.Keys(h.terms)) {
		if overlap := h.terms[before].last - h.terms[token].first; before != 0 && overlap >= 0 {
			problems = append(problems, fmt.Sprintf("term %d still served %v after term %d had begun", before, time.Duration(overlap), token))
		}
		before = token
	}
	if len(h.acknowledged) == 0 || len(h.terms) == 0 {
		problems = append(problems, "the workers did nothing")
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems[:min(len(problems), 10)], "\n"))
	}
	return nil
}
