package journal

import (
	"slices"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// Destinations returns the Destination of each host whose latest try at some work did not end ok.
func (s Store) Destinations(work string) (map[roster.Identity]string, error) {
	runs, err := s.List(func(error) {}) // a run that cannot be read has no destination to give
	if err != nil {
		return nil, err
	}
	destinations := map[roster.Identity]string{}
	for _, listed := range slices.Backward(runs) {
		if listed.Work != work || listed.Running {
			continue
		}
		if len(destinations) == 0 && len(listed.Counts) == 1 && listed.Counts[sshrun.OK] > 0 {
			continue // it has nothing to add or to clear
		}
		run, err := s.Read(listed.ID)
		if err != nil {
			continue
		}
		for i, e := range run.Entries {
			switch host := run.Hosts[i].Identity; {
			case e.Status() == sshrun.OK:
				delete(destinations, host)
			case e.Destination != "":
				destinations[host] = e.Destination
			}
		}
	}
	return destinations, nil
}
