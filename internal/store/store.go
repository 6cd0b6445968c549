// Package store owns what roster keeps between commands: the layout of the state folder, its locks, and the
// readers of older formats.
//
// Records go through a [Backend]. To add a kind of record, define a type that embeds record.Header, and give it a
// place in layout.go. Journals, pinned host keys and the locks of processes are appended to or held open,
// so they are always files in the state folder.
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

	oldResults func() oldResults
}

// A FleetName keeps one fleet's records apart from another's.
// Stored records are found by it, so its form must not change.
type FleetName struct {
	// Name is the config's path, which is the same for a folder and for its main file.
	Name string
	// AsGiven tells the folder from its main file, which alone may have fewer hosts and jobs.
	AsGiven string
	// Digest is a hash of a roster that came on stdin. A host's name in one such roster says nothing about another.
	Digest string
}

// Open returns the store in a state folder. It reads and creates nothing yet.
func Open(dir string, fleet FleetName) *Store {
	s := &Store{backend: folder(dir), dir: dir, fleet: fleet, PinsFile: filepath.Join(dir, pinsKey)}
	s.oldResults = sync.OnceValue(s.readOldResults)
	return s
}

// Dir returns the state folder.
func (s *Store) Dir() string { return s.dir }

// Pins reads the pinned host keys.
func (s *Store) Pins() (*hostkey.Pins, error) { return hostkey.OpenPins(s.PinsFile) }

// Check returns an error if records or pins could not be kept. It creates nothing, so it looks
// at the nearest folder that exists.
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
