// Package state keeps roster's records: versioned JSON files that are replaced in one step.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A Header starts every record. Embed it.
type Header struct {
	Version int `json:"version"`
}

func (h *Header) header() *Header { return h }

// A Record is a struct that embeds Header. Each kind has a version of its own.
type Record interface {
	header() *Header
	// FormatVersion returns the one version that the type reads and writes.
	FormatVersion() int
}

// Read fills r from path, and reports whether there was a record.
func Read(path string, r Record) (found bool, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	err = Decode(path, content, r)
	return err == nil, err
}

// Decode fills r from the content of its file, whose path appears in errors.
func Decode(path string, content []byte, r Record) error {
	if err := json.Unmarshal(content, r); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	if v := r.header().Version; v != r.FormatVersion() {
		return fmt.Errorf("%s has format version %d, and this roster reads version %d", path, v, r.FormatVersion())
	}
	return nil
}

// Encode returns the content of a record's file.
func Encode(r Record) ([]byte, error) {
	r.header().Version = r.FormatVersion()
	content, err := json.Marshal(r)
	return append(content, '\n'), err
}

// Write replaces the record at path.
func Write(path string, r Record) error {
	content, err := Encode(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, content, 0o600)
}

// Remove deletes records. One that is not there is no error.
func Remove(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Lock waits for an exclusive lock on path. The system drops it if the process dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for the lock %s: %w", path, err)
	}
	return func() { _ = lock.Close() }, nil
}
