package journal

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// A Copy identifies a "roster put" of a folder. From is the absolute local path, and To is the remote path.
type Copy struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// HostsWithUnfinishedCopy returns the hosts on which earlier runs of a copy created the remote folder,
// until the copy has succeeded on all of them. The result includes the hosts on which the copy has
// already succeeded, so that a retry on every host puts the files in the same place on each.
func (s Runs) HostsWithUnfinishedCopy(c Copy) (map[roster.Identity]bool, error) {
	runs, err := s.List(func(error) {}) // skip the runs that cannot be read
	if err != nil {
		return nil, err
	}
	created := map[roster.Identity]bool{}
	failed := map[roster.Identity]bool{} // the hosts whose latest attempt was not ok

	for _, listed := range slices.Backward(runs) { // the oldest first
		isPut := strings.HasPrefix(listed.Work, "put ") || strings.Contains(listed.Work, ": put ") // as in "job NAME: put"
		if !isPut || listed.Running {
			continue
		}
		allOK := len(listed.Counts) == 1 && listed.Counts[sshrun.OK] > 0
		if allOK && len(created) == 0 {
			continue // the run cannot change the result, so there is no need to read it
		}
		run, err := s.Read(listed.ID)
		if err != nil {
			continue
		}
		for i, e := range run.Entries {
			if e.Made != c {
				continue
			}
			host := run.Hosts[i].Identity
			created[host] = true
			if e.Status() == sshrun.OK {
				delete(failed, host)
			} else {
				failed[host] = true
			}
		}
		if allOK && len(failed) == 0 {
			clear(created)
		}
	}
	return created, nil
}
