package backend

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

// A Folder is a Backend that keeps each object in a private file under a local folder.
// The version of an object is the hash of its content.
type Folder string

// Where implements Backend.
func (f Folder) Where(key string) string {
	return filepath.Join(string(f), filepath.FromSlash(key))
}

// Get implements Backend.
func (f Folder) Get(key string) (Object, error) {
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
	return Object{
		Content:  content.Bytes(),
		Version:  versionOf(content.Bytes()),
		Modified: info.ModTime(),
	}, nil
}

func versionOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// List implements Backend.
func (f Folder) List(prefix string) (objects []Listed, _ error) {
	entries, err := os.ReadDir(f.Where(prefix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		isTemporary := strings.HasPrefix(entry.Name(), ".")
		// Info fails for a file that has just been removed.
		if info, err := entry.Info(); err == nil && !entry.IsDir() && !isTemporary {
			objects = append(objects, Listed{Key: prefix + entry.Name(), Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return objects, err
}

// Create implements Backend.
func (f Folder) Create(key string, content []byte) (string, error) {
	return f.Replace(key, content, NoVersion)
}

// Replace implements Backend.
func (f Folder) Replace(key string, content []byte, version string) (string, error) {
	path := f.Where(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return versionOf(content), atomicfile.ReplaceIf(path, content, 0o600, func(rename func() error) error {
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

// Delete implements Backend.
func (f Folder) Delete(key string) error {
	if err := os.Remove(f.Where(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Now implements Backend.
func (Folder) Now() time.Time { return time.Now() }

// lockFolder stops other writers from changing an object between the version check and the rename.
// It locks the folder itself, so no lock file is needed.
func lockFolder(path string) (unlock func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := filelock.Wait(ctx, dir); err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("waiting for another writer in %s: %w", path, err)
	}
	return func() { _ = dir.Close() }, nil
}
