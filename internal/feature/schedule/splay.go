package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// delay returns how long after each firing the job starts on a host. It is always the same, so it needs no record.
// Hosts that depend on one another share one delay, since a rollout cannot be split.
func (j *Job) delay(h *roster.Host) time.Duration {
	if j.splay == 0 {
		return 0
	}
	key := record.HostKey(h.Identity(), j.Name)
	if j.Spec.Rollout.Coupled() {
		key = j.Name
	}
	sum := sha256.Sum256([]byte(key))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(j.splay))
}

// postponement is a delay of minutes. It makes the job fall due at a later tick, so that no process has to wait.
func (j *Job) postponement(h *roster.Host) time.Duration { return j.delay(h).Truncate(time.Minute) }

// wait returns the delay for a splay of a minute or less, which the process sleeps through.
func (j *Job) wait(h *roster.Host) time.Duration {
	if j.splay > time.Minute {
		return 0
	}
	return j.delay(h)
}
