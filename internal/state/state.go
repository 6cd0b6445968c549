// Package state keeps roster's records: versioned JSON files that are replaced in one step.
package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Header starts every record. Embed it.
type Header struct {
	Version int `json:"version"`
}

// Version is that of every record that this release writes.
const Version = 1

func (h *Header) header() *Header { return h }

// A Record is a struct that embeds Header.
type Record interface{ header() *Header }

// Key names a record after everything that it belongs to. Stored records are
// found by it, so neither it nor any caller's parts may change.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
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
	if err := json.Unmarshal(content, r); err != nil {
		return false, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if v := r.header().Version; v != Version {
		return false, fmt.Errorf("%s has format version %d, and this roster reads version %d", path, v, Version)
	}
	return true, nil
}

// Write replaces the record at path.
func Write(path string, r Record) error {
	r.header().Version = Version
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, append(content, '\n'), 0o600)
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
