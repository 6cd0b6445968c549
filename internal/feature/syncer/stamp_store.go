package syncer

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudroster/roster/internal/store/state"
	"github.com/cloudroster/roster/roster/format"
	"github.com/pkg/xattr"
)

const stampAttribute = "user.roster.sync"

func (s Sync) stampPath() string {
	return filepath.Join(s.StateDir, "sync-stamps", state.Key(s.File)+".json")
}

// readStamp returns the stamp of the file, whose content is old. A file without one is
// taken to have been made as this sync would make it, except that its format can be seen.
func (r *run) readStamp(old []byte) *stamp {
	s := r.newStamp()
	if r.record.Version != 0 && !r.record.OnChangeDue {
		s.Hooks = []hookPass{{Content: digest(old)}}
	}
	// A copy that is missing or cannot be read leaves the other.
	attribute, _ := xattr.Get(r.File, stampAttribute)
	inState, _ := os.ReadFile(r.stampPath())
	for _, content := range [][]byte{attribute, inState} {
		saved := new(stamp)
		if len(old) > 0 && state.Decode(r.File, content, saved) == nil && saved.Time.After(s.Time) {
			s = saved
		}
	}
	s.Format = cmp.Or(format.Of(old), s.Format)
	return s
}

// saveStamp writes both copies. It only warns, because the roster is right without them.
func (r *run) saveStamp(s *stamp) {
	s.Time = time.Now().UTC()
	content, err := state.Encode(s)
	if err == nil {
		err = xattr.Set(r.File, stampAttribute, content)
	}
	if stateErr := state.Write(r.stampPath(), s); stateErr != nil && err != nil {
		r.Writer.Log.Warn(stateErr.Error() + "; without that record, the next sync will run --on-change again")
	}
}
