package store

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/store/record"
)

// A Slot is the place of one record.
type Slot struct {
	backend Backend
	key     string
}

func (s *Store) slot(parts ...string) Slot { return Slot{s.backend, strings.Join(parts, "/")} }

// Read fills r, and reports whether there was a record.
func (s Slot) Read(r record.Record) (found bool, err error) {
	object, err := s.backend.Get(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = record.Decode(s.backend.Where(s.key), object.Content, r)
	}
	return err == nil, err
}

// Write stores r in place of whatever is there. Of several writers, the last one wins.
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

// Remove deletes the record. It reports whether this call did so, and not an earlier one.
func (s Slot) Remove() (removed bool, err error) {
	err = s.backend.Delete(s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ClearTemporary removes what a killed Write left behind. Call it only if nothing else can be writing the record.
func (s Slot) ClearTemporary() {
	if local, isLocal := s.backend.(folder); isLocal {
		atomicfile.ClearTemporary(local.Where(s.key))
	}
}

// slotsUnder returns the records that are directly under a prefix.
func (s *Store) slotsUnder(prefix string) (slots []Slot) {
	keys, _ := s.backend.List(prefix + "/") // what cannot be listed cannot be read either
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
