package syncer

import (
	"slices"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// savedSources is the stored record of the last successful listing of each source.
type savedSources struct {
	record.Header
	File    string         `json:"file"` // only for people who look in the state folder
	Sources []savedListing `json:"sources"`
	// OnChangeDue was written by releases that had no stamps. It is read only to create a file's first stamp.
	OnChangeDue bool `json:"on_change_due,omitempty"`
}

// FormatVersion implements record.Record.
func (*savedSources) FormatVersion() int { return 1 }

type savedListing struct {
	roster.Listing
	Time time.Time `json:"time"`
}

func (s Sync) sourcesSlot() store.Slot {
	return s.Fleet.Store().SyncSources(s.File, s.Target, s.Providers)
}

func (s Sync) readSources() *savedSources {
	saved := new(savedSources)
	if _, err := s.sourcesSlot().Read(saved); err != nil {
		s.alert(err.Error() + "; continuing without that record")
		saved = new(savedSources)
	}
	saved.File = s.File
	return saved
}

// saveSources writes the record. If that fails it only logs an alert, because the roster is still correct.
func (r *run) saveSources() {
	r.sources.OnChangeDue = false
	if err := r.opts.sourcesSlot().Write(r.sources); err != nil {
		_ = r.opts.sourcesSlot().Remove() // an outdated record would bring old hosts back
		r.opts.alert(err.Error() + "; without that record, a failed source will stop the next sync")
	}
}

// listings returns the saved listings of a failed source, which may be one region, an account or a whole provider.
func (s *savedSources) listings(failed roster.Source) []roster.Listing {
	var kept []roster.Listing
	for _, saved := range s.Sources {
		if failed.Covers(saved.Source) {
			kept = append(kept, saved.Listing)
		}
	}
	return kept
}

// since returns the time of the oldest saved listing of a source, or zero if there is none.
func (s *savedSources) since(failed roster.Source) (oldest time.Time) {
	for _, saved := range s.Sources {
		if failed.Covers(saved.Source) && (oldest.IsZero() || saved.Time.Before(oldest)) {
			oldest = saved.Time
		}
	}
	return oldest
}

// update keeps the saved listings of the sources that failed, and replaces all others with the new listings.
// A source that has been removed from the config is therefore dropped.
func (s *savedSources) update(found *fleet.Found, now time.Time) {
	s.Sources = slices.DeleteFunc(s.Sources, func(saved savedListing) bool { return !found.Failed(saved.Source) })
	stopped := func(in providers.Instance) bool { return in.State != providers.StateRunning }
	for _, listing := range found.Listings {
		// Hosts hold pointers into the listing, so the stopped instances are removed from a copy.
		if slices.ContainsFunc(listing.Instances, stopped) {
			listing.Instances = slices.DeleteFunc(slices.Clone(listing.Instances), stopped)
		}
		s.Sources = append(s.Sources, savedListing{Listing: listing, Time: now})
	}
	slices.SortFunc(s.Sources, func(a, b savedListing) int { return a.Source.Compare(b.Source) })
}
