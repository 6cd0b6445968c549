package fleet

import (
	"sync"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// Destinations let a retry of a folder's copy go where the first try went, whether it is resumed or is a new run.
type Destinations struct {
	earlier func() map[roster.Identity]string
}

// Destinations returns those of the runs whose [Record] has that Work. Their journals are read when one is first needed.
func (f *Fleet) Destinations(work string) Destinations {
	return Destinations{sync.OnceValue(func() map[roster.Identity]string {
		store, err := f.store()
		if err != nil {
			return nil
		}
		earlier, _ := store.Destinations(work) // without journals there was no earlier try
		return earlier
	})}
}

// Of returns the value for [sshrun.Files].Destination on one host.
func (d Destinations) Of(s *Session) sshrun.Destination { return destination{d, s} }

type destination struct {
	Destinations
	session *Session
}

func (d destination) Earlier() string {
	if own := d.session.record.Destination; own != "" {
		return own
	}
	return d.earlier()[d.session.Host.Identity()]
}

func (d destination) Record(remote string) error { return d.session.record.RecordDestination(remote) }
