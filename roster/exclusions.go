package roster

import (
	"fmt"
	"slices"
	"strings"
)

// CheckExclusions returns an error if the target was surely meant to leave hosts out, and does not.
func (s *Selection) CheckExclusions() error {
	switch {
	case len(s.unread) > 0:
		return fmt.Errorf(`the fact %s is read from each host, so only top.yaml can test it; here "not" leaves nothing out`, s.unread[0])
	case len(s.EmptyExclusions) > 0:
		return fmt.Errorf(`no host is in @%s, so that "not" leaves nothing out; check its spelling, or test the fact itself`, s.EmptyExclusions[0])
	}
	return nil
}

// Doubts describes each of UnknownKeys. Such a key may be mistyped, or the fleet may just have no host with it today.
func (s *Selection) Doubts() (doubts []string) {
	for _, key := range s.UnknownKeys {
		if !slices.Contains(s.unread, strings.TrimPrefix(key, "the grain ")) {
			doubts = append(doubts, doubtAbout(key))
		}
	}
	return doubts
}

func doubtAbout(key string) string {
	doubt := "no host has " + key + `, which the target tests under "not" or "!="; check its spelling`
	if strings.HasPrefix(key, "the grain ") {
		doubt += ". A grain from the host itself, such as os, can be tested only in top.yaml"
	}
	return doubt
}

// Doubts returns a message for each name or key that a target tests under "not" or "!=", that needs no login, and that none of hosts has.
func (d *Decider) Doubts(hosts []*Host) (doubts []string) {
	for _, key := range d.negated {
		if !slices.ContainsFunc(hosts, func(h *Host) bool { return key.Value.In(subject{Host: h}) }) {
			doubts = append(doubts, key.Origin.String()+`: no host has `+key.Value.Name+`, which this entry tests under "not" or "!="; check its spelling`)
		}
	}
	names := make([]string, len(d.excluded))
	for i, name := range d.excluded {
		names[i] = name.Value
	}
	unknown := unanswered(names, hosts)
	for _, name := range d.excluded {
		if slices.Contains(unknown, name.Value) {
			doubts = append(doubts, name.Origin.String()+": no host matches "+name.Value+`, so that "not" leaves nothing out`)
		}
	}
	return doubts
}
