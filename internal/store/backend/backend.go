// Package backend holds the places in which the store can keep its records: a local folder, or a cloud's bucket.
package backend

import (
	"errors"
	"time"

	"github.com/cloudroster/roster/providers"
)

// A Backend holds objects under keys such as "users/0a1b.json". It is safe for use by many goroutines and processes.
//
// Create and Replace are conditional, so only one of two racing writers succeeds. Two writers that must exclude each
// other have to write different content: a version may be a hash, and a lost reply is recognized by the content.
type Backend interface {
	// Get returns an object. The error wraps fs.ErrNotExist if there is none.
	Get(key string) (Object, error)
	// List returns the objects that are directly under a prefix such as "users/", in the order of their keys.
	List(prefix string) ([]Listed, error)
	// Create writes a new object, and returns its version. It returns ErrConflict if there is one already.
	Create(key string, content []byte) (string, error)
	// Replace writes an object, and returns its new version. It returns ErrConflict if the object has another version
	// than the given one. If the object has been deleted, some services create it instead.
	Replace(key string, content []byte, version string) (string, error)
	// Delete removes an object if there is one. It only frees space: no exclusion depends on it.
	Delete(key string) error
	// Where returns the location of an object, for use in messages.
	Where(key string) string
	// Now returns the time by the clock that sets Modified. Only such times may be stored, or compared with stored ones.
	Now() time.Time
}

// An Object is the stored content of one key.
type Object struct {
	Content  []byte
	Version  string
	Modified time.Time
}

// A Listed is one object in a listing.
type Listed struct {
	Key      string
	Size     int64
	Modified time.Time
}

// NoVersion is the version of an object that does not exist.
const NoVersion = ""

var (
	// ErrConflict means that another writer changed the object first. Read the object again, and retry.
	// It can also follow a write that succeeded, if its reply was lost and another writer has replaced it since.
	ErrConflict = providers.ErrConflict
	// ErrUnavailable means that a bucket could not be reached, or refused. A write may have happened all the same.
	ErrUnavailable = errors.New("the bucket is unavailable")
)

// Put calls Create if version is [NoVersion], and otherwise Replace.
func Put(b Backend, key string, content []byte, version string) (string, error) {
	if version == NoVersion {
		return b.Create(key, content)
	}
	return b.Replace(key, content, version)
}

// IgnoreConflict is for a write that is not needed if another writer came first.
func IgnoreConflict(err error) error {
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}
