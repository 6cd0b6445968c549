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

type sourceRecord struct {
	record.Header
	File    string         `json:"file"` // for people who look in the folder
	Sources []recordSource `json:"sources"`
	// OnChangeDue is read only to make the first stamp of a file that has none.
	OnChangeDue bool `json:"on_change_due,omitempty"`
}

// FormatVersion implements record.Record.
func (*sourceRecord) FormatVersion() int { return 1 }

type recordSource struct {
	roster.Listing
	Time time.Time `json:"time"`
}

func (s Sync) sourcesSlot() store.Slot {
	return s.Fleet.Store().SyncSources(s.File, s.Target, s.Providers)
}

func (s Sync) readRecord() *sourceRecord {
	r := new(sourceRecord)
	if _, err := s.sourcesSlot().Read(r); err != nil {
		s.alert(err.Error() + "; continuing without that record")
		r = new(sourceRecord)
	}
	r.File = s.File
	return r
}

// saveRecord only warns, because the roster is right without a record.
func (r *run) saveRecord() {
	r.record.OnChangeDue = false
	if err := r.sourcesSlot().Write(r.record); err != nil {
		_, _ = r.sourcesSlot().Remove() // an outdated one would bring old hosts back
		r.alert(err.Error() + "; without that record, a failed source will stop the next sync")
	}
}

// listings returns what is kept for a source, or for all of an account or provider.
func (r *sourceRecord) listings(failed roster.Source) []roster.Listing {
	var kept []roster.Listing
	for _, s := range r.Sources {
		if failed.Covers(s.Source) {
			kept = append(kept, s.Listing)
		}
	}
	return kept
}

// since returns the time of the oldest listing kept for a source, or zero.
func (r *sourceRecord) since(failed roster.Source) (oldest time.Time) {
	for _, s := range r.Sources {
		if failed.Covers(s.Source) && (oldest.IsZero() || s.Time.Before(oldest)) {
			oldest = s.Time
		}
	}
	return oldest
}

// update keeps the failed sources, renews the live ones, and so drops any that have left the config.
func (r *sourceRecord) update(found *fleet.Found, now time.Time) {
	r.Sources = slices.DeleteFunc(r.Sources, func(s recordSource) bool { return !found.Failed(s.Source) })
	stopped := func(in providers.Instance) bool { return in.State != providers.StateRunning }
	for _, listing := range found.Listings {
		// Hosts hold pointers into the listing, so the stopped instances are removed from a copy.
		if slices.ContainsFunc(listing.Instances, stopped) {
			listing.Instances = slices.DeleteFunc(slices.Clone(listing.Instances), stopped)
		}
		r.Sources = append(r.Sources, recordSource{listing, now})
	}
	slices.SortFunc(r.Sources, func(a, b recordSource) int { return a.Source.Compare(b.Source) })
}
