package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
)

func (f *Fleet) alert(message string) { f.options.Log.Log(context.Background(), LevelAlert, message) }

// warn names what the user asked for and will not get.
func (s *search) warn() {
	s.warnOfDoubtfulSettings()
	for _, doubt := range s.Doubts() {
		s.warnOfTarget(doubt)
	}
	if len(s.Contested) > 0 && !s.ForWork { // for work it is an error
		s.warnOfTarget(contestedMessage(s.Contested[0]))
	}
	if err := s.CheckExclusions(); err != nil && !s.ForWork {
		s.warnOfTarget(err.Error())
	}
	for _, group := range s.EmptyGroups {
		s.warnOfTarget("no host is in @" + group)
	}
	s.warnOfTagsInAnotherCase()
	if len(s.Hosts) == 0 {
		return // NoMatch says it all
	}
	s.warnOfMissingNames()
	if len(s.Unspared) > 0 {
		s.warnOfTarget("no host matches " + target.Brief(s.Unspared) + `, so that "not" leaves nothing out`)
	}
	if gone := s.goneSinceRun(); len(gone) > 0 {
		s.warnOfTarget("of " + s.whichRun() + "'s hosts, this leaves out " + target.Brief(gone))
	}
}

// warnOfTarget says that the target may not select what was meant.
func (s *search) warnOfTarget(message string) {
	if s.ForWork {
		s.alert(message)
	} else {
		s.options.Log.Warn(message)
	}
}

// warnOfTagsInAnotherCase warns if the target excludes hosts by a tag that some spell in another case. For
// example, "not tag.Role=db" does not exclude a GCE instance with the label role=db.
func (s *search) warnOfTagsInAnotherCase() {
	for _, negated := range s.parsed.NegatedKeys(parsedGroups(s.options.Config)) {
		meant, isTag := strings.CutPrefix(negated.Name, "tag.")
		others := map[string][]string{}
		for _, h := range s.Hosts {
			if !isTag || h.Instance == nil || h.Fact(negated.Name) != nil {
				continue
			}
			for key := range h.Instance.Tags {
				if strings.EqualFold(key, meant) {
					others[key] = append(others[key], h.Name)
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(others)) {
			s.warnOfTarget(fmt.Sprintf(`%s: the target tests %s under "not" or "!=", and there it is spelt tag.%s`, target.Brief(others[key]), negated.Name, key))
		}
	}
}

func (s *search) warnOfDoubtfulSettings() {
	doubts := map[string][]string{}
	for _, h := range s.Hosts {
		if h.Warning != "" {
			doubts[h.Warning] = append(doubts[h.Warning], h.Name)
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(doubts)) {
		s.options.Log.Warn(target.Brief(doubts[doubt]) + ": " + doubt)
	}
}

func (s *search) warnOfMissingNames() {
	var unmatched target.Words
	for _, name := range s.Unmatched {
		unmatched.Add(name)
	}
	stopped := map[string]*roster.Host{}
	for _, h := range s.Stopped {
		for _, name := range unmatched.Meaning(h) {
			stopped[name] = h
		}
	}
	var unknown []string
	for _, name := range s.Unmatched {
		if h := stopped[name]; h != nil {
			s.warnOfTarget(name + " is left out: " + h.Problem)
		} else {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		s.warnOfTarget("no host matches " + target.Brief(unknown))
	}
}
