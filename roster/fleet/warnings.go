package fleet

import (
	"context"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
)

func (f *Fleet) alert(message string) { f.options.Log.Log(context.Background(), LevelAlert, message) }

// warn names what the user asked for and will not get.
func (s *search) warn() {
	s.warnOfDoubtfulSettings()
	if len(s.AmbiguousIDs) > 0 && !s.ForWork { // for work it is an error
		s.warnOfTarget(contestedMessage(s.AmbiguousIDs[0]))
	}
	for _, group := range s.EmptyGroups {
		s.warnOfTarget("no host is in @" + group)
	}
	if len(s.Hosts) == 0 {
		return // NoMatch says it all
	}
	s.warnOfMissingNames()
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
	names := s.Unmatched
	if s.ForWork { // each absent host gets a result, which says more than a warning
		named := target.NewWords(s.parsed.Named)
		names = slices.DeleteFunc(slices.Clone(names), named.Has)
	}
	unmatched := target.NewWords(names)
	stopped := map[string]*roster.Host{}
	for _, h := range s.Stopped {
		for _, name := range unmatched.Meaning(h) {
			stopped[name] = h
		}
	}
	var unknown []string
	for _, name := range names {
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
