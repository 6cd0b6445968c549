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

	"github.com/cloudroster/roster/internal/base/atomicfile"
	"github.com/cloudroster/roster/internal/base/filelock"
)

// A folderBackend is a Backend that keeps each object in a private file under a local folder.
// The version of an object is the hash of its content.
type folderBackend string

func (f folderBackend) Where(key string) string {
	return filepath.Join(string(f), filepath.FromSlash(key))
}

func (f folderBackend) Get(key string) (Object, error) {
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
		Version:  fmt.Sprintf("%x", sha256.Sum256(content.Bytes())),
		Modified: info.ModTime(),
	}, nil
}

func (f folderBackend) List(prefix string) ([]string, error) {
	entries, err := os.ReadDir(f.Where(prefix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var keys []string
	for _, entry := range entries {
		isTemporary := strings.HasPrefix(entry.Name(), ".")
		if !entry.IsDir() && !isTemporary {
			keys = append(keys, prefix+entry.Name())
		}
	}
	return keys, err
}

// noVersion is the version of an object that does not exist.
const noVersion = ""

func (f folderBackend) Create(key string, content []byte) error {
	return f.Replace(key, content, noVersion)
}

func (f folderBackend) Replace(key string, content []byte, version string) error {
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

func (f folderBackend) Delete(key string) error { return os.Remove(f.Where(key)) }

// lockFolder stops other writers from changing an object between the version check and the rename.
// It locks the folder itself, so no lock file is needed.
func lockFolder(path string) (unlock func(), err error) {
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
