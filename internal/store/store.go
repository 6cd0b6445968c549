// Package store manages the state that roster keeps between commands: the layout of its records, and
// the code that reads older formats.
//
// The state is in a local folder. A team can keep the part that it shares in a bucket instead: see [Store.InBucket].
// To add a kind of record, define a type that embeds record.Header and has FormatVersion, and add a method that
// returns its [Slot] to layout.go.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/runner"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A Store is the state of one fleet. It is safe for concurrent use. Change its exported fields only before it is used.
type Store struct {
	// PinsFile holds the pinned host keys, which all fleets share. With a bucket, it is a copy of the bucket's.
	PinsFile string
	// Caller is the person for whom this process works.
	Caller Caller
	// Warn receives what the user should know of a failure that does not stop the command.
	Warn func(message string)
	// Inform receives other news for the user.
	Inform func(message string)

	fleet FleetName
	// local holds the records that matter only to this machine, and shared holds the rest.
	// They are the same folder unless bucket is set.
	local   backend.Folder
	shared  backend.Backend
	bucket  *backend.Bucket
	runners *runner.Registry

	// These do their work at the first call, and then return the same value.
	resultsV1 func() jobResultsV1
	site      func() string
}

// A FleetName separates one fleet's records from another's.
// The keys of stored records are derived from it, so its form must not change.
type FleetName struct {
	// Name is the config's name, or else its path, which is the same for a folder and for its main file.
	Name string
	// AsGiven is like Name, but differs for a folder and for its main file.
	// The main file on its own may define fewer hosts and jobs than the whole folder.
	AsGiven string
	// Digest is the hash of a roster that was read from stdin. Two such rosters may use one name for different hosts.
	Digest string
	// ByPath is set if the config has a name. It is what the fleet would be called without one.
	ByPath *FleetName
}

// Open returns the store in a state folder. It reads and creates nothing yet.
func Open(dir string, fleet FleetName) *Store {
	local := backend.Folder(dir)
	s := &Store{
		PinsFile: local.Where(pinsKey),
		Caller:   currentCaller(),
		Warn:     func(string) {},
		Inform:   func(string) {},
		fleet:    fleet,
		local:    local,
		shared:   local,
		runners:  runner.InFolder(local, runnersPrefix),
		site:     func() string { return "" },
	}
	s.resultsV1 = sync.OnceValue(func() jobResultsV1 { return s.byPath().readJobResultsV1() })
	return s
}

// InBucket returns a copy of a local store that keeps its claims, journals, pinned host keys and
// schedules in a bucket. It makes no request yet.
func (s *Store) InBucket(b *backend.Bucket) *Store {
	b.Local = s.local
	shared := *s
	shared.shared = b
	shared.bucket = b
	shared.runners = runner.InBucket(b, runnersPrefix)
	shared.runners.Warn = func(message string) { shared.Warn(message) }
	shared.PinsFile = s.local.Where(shared.bucketKey(pinsKey))
	shared.site = sync.OnceValue(shared.readSite)
	return &shared
}

// WithBackend returns a copy of a local store that keeps its shared records in another backend, for a simulation.
func (s *Store) WithBackend(b backend.Backend) *Store {
	copied := *s
	copied.shared = b
	return &copied
}

// localAs returns the store of a fleet in the same state folder, without any bucket.
func (s *Store) localAs(fleet FleetName) *Store {
	local := Open(s.Dir(), fleet)
	local.Caller = s.Caller
	local.Warn = s.Warn
	return local
}

// byPath returns the store in which the fleet's records would be if it had no name. Earlier releases knew no other.
func (s *Store) byPath() *Store {
	if s.isByPath() {
		return s
	}
	return s.localAs(*cmp.Or(s.fleet.ByPath, &s.fleet))
}

func (s *Store) isByPath() bool { return s.fleet.ByPath == nil && s.bucket == nil }

// Fleet returns the name of the fleet whose state this is.
func (s *Store) Fleet() FleetName { return s.fleet }

// Dir returns the state folder.
func (s *Store) Dir() string { return string(s.local) }

// Bucket returns the bucket that a team shares, or nil.
func (s *Store) Bucket() *backend.Bucket { return s.bucket }

// IsShared reports whether other machines may use the state.
func (s *Store) IsShared() bool { return s.bucket != nil }

// Parallel returns how many records to read or write at once.
func (s *Store) Parallel() int {
	if s.IsShared() {
		return 32
	}
	return 1
}

// Now returns the time by the state's own clock. Use it for any time that is stored, or is compared with a stored one.
func (s *Store) Now() time.Time { return s.shared.Now() }

// ClockOffset returns how far the state's clock is ahead of this machine's.
func (s *Store) ClockOffset() time.Duration { return time.Until(s.Now()).Round(time.Second) }

// Runners returns the processes that use the state.
func (s *Store) Runners() *runner.Registry { return s.runners }

// LockSchedule waits for the lock that a process holds while it starts scheduled jobs, so that two processes cannot
// both start the same job. Close the result to release the lock.
func (s *Store) LockSchedule(ctx context.Context) (io.Closer, error) {
	return s.runners.Lock(ctx, scheduleKey(s.fleet.Name)+"/lock")
}

// Site tells this state folder from the others that share a bucket. It is "" without a bucket.
// What a run leaves in its state folder, such as a hook that is still running, can be found only at the same site.
func (s *Store) Site() string { return s.site() }

// MachineOf returns the name of a site's machine, for a message.
func MachineOf(site string) string {
	machine, _, _ := strings.Cut(site, " ")
	return cmp.Or(machine, "another machine")
}

func (s *Store) readSite() string {
	// A host name and a path are not enough, since all the runners of a CI system may have the same.
	id := rand.Text()
	_, _ = s.local.Create(siteKey, []byte(id)) // if it cannot be kept, every process is a site of its own
	if stored, err := s.local.Get(siteKey); err == nil {
		id = string(stored.Content)
	}
	return s.Caller.Machine + " " + id
}

// Check returns an error if records or pinned host keys could not be saved in the state folder. It creates nothing:
// if the folder does not exist yet, Check tests the nearest parent folder that does.
func (s *Store) Check() error {
	dir := s.Dir()
	info, err := os.Stat(dir)
	for errors.Is(err, fs.ErrNotExist) {
		dir = filepath.Dir(dir)
		info, err = os.Stat(dir)
	}
	if err != nil {
		return err
	}
	if !info.IsDir() || unix.Access(dir, unix.W_OK|unix.X_OK) != nil {
		return fmt.Errorf("%s is not a folder that can be written to", dir)
	}
	_, err = hostkey.OpenPins(s.PinsFile)
	return err
}
