package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/filelock"
)

// A folder is the Backend that keeps each object in a private file on this machine.
type folder string

func (f folder) Where(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) Get(key string) (Object, error) {
	file, err := os.Open(f.Where(key))
	if err != nil {
		return Object{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Object{}, err
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(file); err != nil {
		return Object{}, err
	}
	version := fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))
	return Object{Content: content.Bytes(), Version: version, Modified: info.ModTime()}, nil
}

func (f folder) List(prefix string) (keys []string, _ error) {
	entries, err := os.ReadDir(f.Where(prefix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") { // a dot starts a temporary file
			keys = append(keys, prefix+entry.Name())
		}
	}
	return keys, err
}

func (f folder) Create(key string, content []byte) error { return f.Replace(key, content, "") }

// Replace takes the version "" for an object that does not exist.
func (f folder) Replace(key string, content []byte, version string) error {
	path := f.Where(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.ReplaceIf(path, content, 0o600, func(rename func() error) error {
		unlock, err := lockFolder(filepath.Dir(path))
		if err != nil {
			return err
		}
		defer unlock()
		current, err := f.Get(key)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if current.Version != version {
			return ErrConflict
		}
		return rename()
	})
}

// lockFolder keeps other writers out between a comparison and its write. Locking the folder itself needs no lock file.
func lockFolder(path string) (unlock func(), _ error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if err := filelock.Wait(ctx, dir); err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("waiting for another writer in %s: %w", path, err)
	}
	return func() { _ = dir.Close() }, nil
}

func (f folder) Delete(key string) error { return os.Remove(f.Where(key)) }

// lockTimeout bounds the wait for any of the store's locks.
const lockTimeout = time.Minute
