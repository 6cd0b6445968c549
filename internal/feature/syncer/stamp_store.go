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

// readStamp returns the stamp of the file, whose content is old. A file without one is
// taken to have been made as this sync would make it, except that its format can be seen.
func (r *run) readStamp(old []byte) *stamp {
	s := r.newStamp()
	if r.record.Version != 0 && !r.record.OnChangeDue {
		s.Hooks = []hookPass{{Content: digest(old)}}
	}
	// A copy that is missing or cannot be read leaves the other.
	attribute, _ := xattr.Get(r.File, stampAttribute)
	onFile := new(stamp)
	inState := new(stamp)
	if record.Decode(r.File, attribute, onFile) == nil && len(old) > 0 && onFile.Time.After(s.Time) {
		s = onFile
	}
	if found, _ := r.stampSlot().Read(inState); found && len(old) > 0 && inState.Time.After(s.Time) {
		s = inState
	}
	s.Format = cmp.Or(format.Of(old), s.Format)
	return s
}

// saveStamp writes both copies. It only warns, because the roster is right without them.
func (r *run) saveStamp(s *stamp) {
	s.Time = time.Now().UTC()
	content, err := record.Encode(s)
	if err == nil {
		err = xattr.Set(r.File, stampAttribute, content)
	}
	if stateErr := r.stampSlot().Write(s); stateErr != nil && err != nil {
		r.Writer.Log.Warn(stateErr.Error() + "; without that record, the next sync will run --on-change again")
	}
}
