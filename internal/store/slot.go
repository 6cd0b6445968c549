package store

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/store/record"
)

// A Slot is the location of one record, which may or may not exist.
type Slot struct {
	backend Backend
	key     string
}

func (s *Store) slot(parts ...string) Slot {
	return Slot{backend: s.backend, key: strings.Join(parts, "/")}
}

// location names the record in messages.
func (s Slot) location() string { return s.backend.Where(s.key) }

// Read fills r, and reports whether there was a record.
func (s Slot) Read(r record.Record) (found bool, err error) {
	version, err := s.ReadVersion(r)
	return version != noVersion && err == nil, err
}

// ReadVersion fills r, and returns the version to give to [Slot.WriteIf]. The version is "" if there is no record.
func (s Slot) ReadVersion(r record.Record) (version string, err error) {
	object, err := s.backend.Get(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return noVersion, nil
	}
	if err != nil {
		return noVersion, err
	}
	return object.Version, record.Decode(s.location(), object.Content, r)
}

// WriteIf stores r if the record still has the given version. Otherwise it returns [ErrConflict].
func (s Slot) WriteIf(r record.Record, version string) error {
	content, err := record.Encode(r)
	switch {
	case err != nil:
		return err
	case version == noVersion:
		return s.backend.Create(s.key, content)
	}
	return s.backend.Replace(s.key, content, version)
}

// Write stores r, and replaces any existing record. If several processes write at once, the last one wins.
func (s Slot) Write(r record.Record) error {
	content, err := record.Encode(r)
	if err != nil {
		return err
	}
	for {
		old, err := s.backend.Get(s.key)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = s.backend.Create(s.key, content)
		case err == nil:
			err = s.backend.Replace(s.key, content, old.Version)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// Remove deletes the record. It reports false if there was no record, as when another process removed it first.
func (s Slot) Remove() (removed bool, err error) {
	err = s.backend.Delete(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ClearTemporary removes the temporary files that are left behind when a process is killed during Write.
// Call it only when no other process can be writing the record.
func (s Slot) ClearTemporary() {
	if local, isLocal := s.backend.(folderBackend); isLocal {
		atomicfile.ClearTemporary(local.Where(s.key))
	}
}

// slotsUnder returns the slots of the records that are directly under a prefix.
func (s *Store) slotsUnder(prefix string) (slots []Slot) {
	keys, _ := s.backend.List(prefix + "/") // records that cannot be listed could not be read either
	for _, key := range keys {
		if strings.HasSuffix(key, ".json") {
			slots = append(slots, s.slot(key))
		}
	}
	return slots
}

func removeAll(slots []Slot) error {
	for _, slot := range slots {
		if _, err := slot.Remove(); err != nil {
			return err
		}
	}
	return nil
}
