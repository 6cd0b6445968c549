package journal

import (
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Copy is that of a local folder, by its absolute path, to a remote path.
type Copy struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Unfinished returns the hosts on which a copy has made its remote folder, for as long as any of them has not ended ok.
// It includes those that are ok, so that a retry on all hosts puts the files in the same place on each.
func (s Runs) Unfinished(c Copy) (map[roster.Identity]bool, error) {
	runs, err := s.List(func(error) {}) // a run that cannot be read has nothing to tell
	if err != nil {
		return nil, err
	}
	made := map[roster.Identity]bool{}
	failed := map[roster.Identity]bool{}
	for _, listed := range slices.Backward(runs) {
		allOK := len(listed.Counts) == 1 && listed.Counts[sshrun.OK] > 0
		if !strings.HasPrefix(listed.Work, "put ") || listed.Running || allOK && len(made) == 0 {
			continue
		}
		run, err := s.Read(listed.ID)
		if err != nil {
			continue
		}
		for i, e := range run.Entries {
			if host := run.Hosts[i].Identity; e.Made == c {
				made[host] = true
				failed[host] = e.Status() != sshrun.OK
			}
		}
		if allOK && !slices.Contains(slices.Collect(maps.Values(failed)), true) {
			clear(made)
		}
	}
	return made, nil
}
