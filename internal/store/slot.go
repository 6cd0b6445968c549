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
	object, err := s.backend.Get(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	err = record.Decode(s.location(), object.Content, r)
	return err == nil, err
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
