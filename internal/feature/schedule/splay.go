package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/cloudroster/roster/internal/store/record"
	"github.com/cloudroster/roster/roster"
)

// splayDelay returns how long after each firing the job starts on a host. It comes from a hash, so it is the same every
// time and need not be stored. Hosts that depend on one another share one delay, because a rollout cannot be split.
func (j *Job) splayDelay(h *roster.Host) time.Duration {
	if j.splay == 0 {
		return 0
	}
	key := record.HostKey(h.Identity(), j.Name)
	if j.Spec.Rollout.HostsDependOnEachOther() {
		key = j.Name
	}
	sum := sha256.Sum256([]byte(key))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(j.splay))
}

// postponement returns the whole minutes of the splay delay.
// The job becomes due at a later tick, so no process has to wait for a long splay.
func (j *Job) postponement(h *roster.Host) time.Duration {
	return j.splayDelay(h).Truncate(time.Minute)
}

// sleepTime returns how long the process sleeps before it starts the job on a host.
// Only a splay of a minute or less is slept through.
func (j *Job) sleepTime(h *roster.Host) time.Duration {
	if j.splay > time.Minute {
		return 0
	}
	return j.splayDelay(h)
}
