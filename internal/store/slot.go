package store

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/internal/store/record"
)

// A Slot is the location of one record, which may or may not exist.
type Slot struct {
	backend backend.Backend
	key     string
	// keyByPath, if set, is where the record was before the fleet had a name. It is read if there is none at key.
	keyByPath string
}

// slot returns the slot of a record that a team shares.
func (s *Store) slot(parts ...string) Slot {
	return Slot{backend: s.shared, key: strings.Join(parts, "/")}
}

// localSlot returns the slot of a record that stays on this machine.
func (s *Store) localSlot(parts ...string) Slot {
	return Slot{backend: s.local, key: strings.Join(parts, "/")}
}

// Location names the record in messages.
func (s Slot) Location() string { return s.backend.Where(s.key) }

// Read fills r, and reports whether there was a record.
func (s Slot) Read(r record.Record) (found bool, err error) {
	version, err := s.ReadVersion(r)
	if version == backend.NoVersion && err == nil && s.keyByPath != "" {
		return Slot{backend: s.backend, key: s.keyByPath}.Read(r)
	}
	return version != backend.NoVersion && err == nil, err
}

// ReadVersion fills r, and returns the version to give to [Slot.WriteIf]. The version is "" if there is no record.
func (s Slot) ReadVersion(r record.Record) (version string, err error) {
	object, err := s.backend.Get(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return backend.NoVersion, nil
	}
	if err != nil {
		return backend.NoVersion, err
	}
	if _, isUntrusted := s.backend.(*backend.Bucket); isUntrusted && record.HasTooManyValues(object.Content) {
		return object.Version, fmt.Errorf("%s is past the limit of 2,000,000 values", s.Location())
	}
	return object.Version, record.Decode(s.Location(), object.Content, r)
}

// WriteIf stores r if the record still has the given version, and returns the new one.
// Otherwise it returns [backend.ErrConflict].
func (s Slot) WriteIf(r record.Record, version string) (string, error) {
	content, err := record.Encode(r)
	if err != nil {
		return "", err
	}
	return backend.Put(s.backend, s.key, content, version)
}

// Write stores r, and replaces any existing record. If several processes write at once, the last one wins.
func (s Slot) Write(r record.Record) error {
	for {
		old, err := s.backend.Get(s.key)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			_, err = s.WriteIf(r, old.Version)
		}
		if !errors.Is(err, backend.ErrConflict) {
			return err
		}
	}
}

// Remove deletes the record, if there is one.
func (s Slot) Remove() error {
	if s.keyByPath != "" {
		if err := s.backend.Delete(s.keyByPath); err != nil {
			return err
		}
	}
	return s.backend.Delete(s.key)
}

// ClearTemporary removes the temporary files that are left behind when a process is killed during Write.
// Call it only when no other process can be writing the record.
func (s Slot) ClearTemporary() {
	if local, isLocal := s.backend.(backend.Folder); isLocal {
		atomicfile.ClearTemporary(local.Where(s.key))
	}
}

// slotsUnder returns the slots of the shared records that are directly under a prefix.
func (s *Store) slotsUnder(prefix string) (slots []Slot, _ error) {
	objects, err := s.shared.List(prefix + "/")
	for _, object := range objects {
		if strings.HasSuffix(object.Key, ".json") {
			slots = append(slots, s.slot(object.Key))
		}
	}
	return slots, err
}

func removeAll(slots []Slot) error {
	for _, slot := range slots {
		if err := slot.Remove(); err != nil {
			return err
		}
	}
	return nil
}
