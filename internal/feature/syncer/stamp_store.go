package syncer

import (
	"cmp"
	"time"

	"github.com/pkg/xattr"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster/format"
)

const stampAttribute = "user.roster.sync"

func (s Sync) stampSlot() store.Slot { return s.Fleet.Store().SyncStamp(s.File) }

// readStamp returns the stamp of the file, whose content is old. If the file has no stamp, readStamp assumes that it
// was generated with this sync's options. The format is always taken from the content, if it can be recognized.
func (r *run) readStamp(old []byte) *stamp {
	s := r.newStamp()
	// Releases that had no stamps noted in the saved sources whether --on-change still had to run.
	if syncedBefore := r.sources.Version != 0; syncedBefore && !r.sources.OnChangeDue {
		s.Hooks = []hookSuccess{{Content: digest(old)}}
	}
	if len(old) > 0 {
		// Use the newer of the two copies. Either may be missing or unreadable.
		attribute, _ := xattr.Get(r.opts.File, stampAttribute)
		onFile := new(stamp)
		if record.Decode(r.opts.File, attribute, onFile) == nil && onFile.Time.After(s.Time) {
			s = onFile
		}
		inState := new(stamp)
		if found, _ := r.opts.stampSlot().Read(inState); found && inState.Time.After(s.Time) {
			s = inState
		}
	}
	s.Format = cmp.Or(format.Detect(old), s.Format)
	return s
}

// saveStamp writes both copies. If both writes fail it only warns, because the roster is still correct.
func (r *run) saveStamp(s *stamp) {
	s.Time = time.Now().UTC()
	content, attributeErr := record.Encode(s)
	if attributeErr == nil {
		attributeErr = xattr.Set(r.opts.File, stampAttribute, content)
	}
	stateErr := r.opts.stampSlot().Write(s)
	if attributeErr != nil && stateErr != nil {
		r.opts.Writer.Log.Warn(stateErr.Error() + "; without that record, the next sync will run --on-change again")
	}
}
