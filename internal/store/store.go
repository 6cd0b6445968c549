// Package store manages the state that roster keeps between commands: the layout of the state folder, its locks, and
// the code that reads older formats.
//
// Records are read and written through a [Backend]. To add a kind of record, define a type that embeds record.Header
// and has FormatVersion, and add a method that returns its [Slot] to layout.go.
//
// Journals, pinned host keys and process locks are appended to or held open, which a Backend cannot do. They are always
// files in the state folder.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A Store is the state of one fleet. It is safe for concurrent use.
type Store struct {
	backend Backend
	dir     string
	fleet   FleetName
	// PinsFile holds the pinned host keys, which all fleets share. Change it only before the store is used.
	PinsFile string
	// Caller is the person for whom this process works. Change it only before the store is used.
	Caller Caller

	// resultsV1 reads the job results in format version 1 on its first call, and then returns the same value.
	resultsV1 func() jobResultsV1
}

// A FleetName separates one fleet's records from another's.
// The keys of stored records are derived from it, so its form must not change.
type FleetName struct {
	// Name is the config's path, which is the same for a folder and for its main file.
	Name string
	// AsGiven is the config's path, but differs for a folder and for its main file.
	// The main file on its own may define fewer hosts and jobs than the whole folder.
	AsGiven string
	// Digest is the hash of a roster that was read from stdin. Two such rosters may use one name for different hosts.
	Digest string
}

// Open returns the store in a state folder. It reads and creates nothing yet.
func Open(dir string, fleet FleetName) *Store {
	s := &Store{
		backend:  folderBackend(dir),
		dir:      dir,
		fleet:    fleet,
		PinsFile: filepath.Join(dir, pinsKey),
	}
	s.Caller = currentCaller()
	s.resultsV1 = sync.OnceValue(s.readJobResultsV1)
	return s
}

// WithBackend returns a copy of the store that keeps its records in the backend that wrap makes of its own.
func (s *Store) WithBackend(wrap func(Backend) Backend) *Store {
	wrapped := *s
	wrapped.backend = wrap(s.backend)
	return &wrapped
}

// Fleet returns the name of the fleet whose state this is.
func (s *Store) Fleet() FleetName { return s.fleet }

// Dir returns the state folder.
func (s *Store) Dir() string { return s.dir }

// Pins reads the pinned host keys.
func (s *Store) Pins() (*hostkey.Pins, error) { return hostkey.OpenPins(s.PinsFile) }

// Check returns an error if records or pinned host keys could not be saved. It creates nothing: if the state folder
// does not exist yet, Check tests the nearest parent folder that does.
func (s *Store) Check() error {
	dir := s.dir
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
	_, err = s.Pins()
	return err
}
