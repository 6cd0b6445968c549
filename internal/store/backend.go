package store

import (
	"errors"
	"time"
)

// A Backend holds objects under keys such as "users/0a1b.json". It is safe for use by many goroutines and processes.
//
// Create and Replace are conditional, as they are in cloud object storage, so only one of two racing writers succeeds.
type Backend interface {
	// Get returns an object. The error wraps fs.ErrNotExist if there is none.
	Get(key string) (Object, error)
	// List returns, in order, the keys of the objects that are directly under a prefix such as "users/".
	List(prefix string) ([]string, error)
	// Create writes a new object. It returns ErrConflict if there is one already.
	Create(key string, content []byte) error
	// Replace writes an object. It returns ErrConflict unless the object still has the version that Get gave.
	Replace(key string, content []byte, version string) error
	// Delete removes an object, to free space. The error wraps fs.ErrNotExist if there is none.
	Delete(key string) error
	// Where returns the location of an object, for use in messages.
	Where(key string) string
}

// An Object is the stored content of one key.
type Object struct {
	Content  []byte
	Version  string
	Modified time.Time
}

// ErrConflict means that another writer changed the object first. Read the object again, and retry.
var ErrConflict = errors.New("the record was changed meanwhile")
