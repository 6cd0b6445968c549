package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/batch"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// Pins reads the pinned host keys.
func (s *Store) Pins() (*hostkey.Pins, error) {
	if s.bucket == nil {
		return hostkey.OpenPins(s.PinsFile)
	}
	return hostkey.OpenKept(s.bucket.Where(pinsKey), s.newTeamPins())
}

// LocalPins reads [Store.PinsFile], and makes no request to a bucket. Do not change the result.
func (s *Store) LocalPins() (*hostkey.Pins, error) {
	if s.bucket != nil {
		if err := s.newTeamPins().adoptLocal(); err != nil {
			return nil, err
		}
	}
	return hostkey.OpenPins(s.PinsFile)
}

// teamPins keeps the pinned host keys in a bucket. It implements hostkey.Keeper. A host's first pin there stays.
// If this machine had pinned another key, it refuses the host until someone forgets both.
//
// Two local files let logins continue while the bucket is unavailable. One is a copy of all the pins, which ssh can
// read too. The other has the pins that the bucket lacks, which at first are those of the state folder. These may be
// other fleets', so each goes to the bucket only once its host is known to be this fleet's.
type teamPins struct {
	store *Store
	// shared is in the bucket.
	shared, copy, unshared pinFile
	queue                  batch.Queue[*pinChange]
	warnOnce               sync.Once
	// stillUnshared is what the last write left in unshared.
	stillUnshared atomic.Pointer[hostkey.Set]
}

// A pinChange is one call of a method.
type pinChange struct {
	add    hostkey.Set
	forget []string
	// share names unshared pins that the bucket is to get.
	share []string

	// result holds all the pins afterwards. The changes of one write share it.
	result    hostkey.Set
	forgotten int
	err       error
}

func (s *Store) newTeamPins() *teamPins {
	t := &teamPins{
		store:    s,
		shared:   pinFile{s.bucket, pinsKey},
		copy:     pinFile{s.local, s.bucketKey(pinsKey)},
		unshared: pinFile{s.local, s.bucketKey("unshared_hosts")},
	}
	t.queue.Write = t.write
	t.stillUnshared.Store(new(hostkey.Set))
	return t
}

func (t *teamPins) do(c *pinChange) error {
	if err := t.queue.Add(c).Wait(); err != nil {
		return err
	}
	return c.err
}

func (t *teamPins) Load() (hostkey.Set, error) {
	c := new(pinChange)
	err := t.do(c)
	return maps.Clone(c.result), err
}

func (t *teamPins) Add(name string, keys []string) ([]string, error) {
	c := &pinChange{add: hostkey.Set{name: keys}}
	err := t.do(c)
	return c.result[name], err
}

func (t *teamPins) Forget(names []string) (int, error) {
	c := &pinChange{forget: names}
	err := t.do(c)
	return c.forgotten, err
}

func (t *teamPins) Confirm(name string) error {
	own := (*t.stillUnshared.Load())[name]
	if own == nil {
		return nil
	}
	c := &pinChange{share: []string{name}}
	if err := t.do(c); err != nil {
		return err
	}
	if pinned := c.result[name]; pinned != nil && !haveCommonKey(pinned, own) {
		return fmt.Errorf("%w: it shows the key that the team has pinned, and this machine had pinned another",
			hostkey.ErrChanged)
	}
	return nil
}

// adoptLocal starts the two local files from the state folder's own pins, the first time that the bucket is used.
func (t *teamPins) adoptLocal() error {
	if _, err := os.Stat(t.store.PinsFile); err == nil {
		return nil
	}
	own, _, err := pinFile{t.store.local, pinsKey}.read()
	if err != nil {
		return err
	}
	if _, err := t.unshared.update(func(set hostkey.Set) { addMissing(set, own) }); err != nil {
		return err
	}
	_, _ = t.copy.backend.Create(t.copy.key, own.Bytes()) // otherwise the next command starts again
	return nil
}

func (t *teamPins) write(changes []*pinChange) error {
	if err := t.adoptLocal(); err != nil {
		return err
	}
	unshared, _, err := t.unshared.read()
	if err != nil {
		return err
	}
	result, err := t.writeShared(unshared, changes)
	if errors.Is(err, backend.ErrUnavailable) || errors.Is(err, backend.ErrNoConditions) {
		result, err = t.writeUnshared(result, changes, err)
	}
	if err != nil {
		return err
	}
	for _, c := range changes {
		c.result = result
	}
	// The copy is only for ssh, and for when the bucket cannot be read.
	_, _ = t.copy.update(func(set hostkey.Set) {
		clear(set)
		maps.Copy(set, result)
		for _, differing := range addMissing(set, *t.stillUnshared.Load()) {
			delete(set, differing)
		}
	})
	return nil
}

// writeShared makes the changes in the bucket, and returns all the pins.
// If that fails, it still returns the pins that it could read there, or else nil.
func (t *teamPins) writeShared(unshared hostkey.Set, changes []*pinChange) (hostkey.Set, error) {
	for {
		stored, version, err := t.shared.read()
		if err != nil {
			return nil, err
		}
		updated := maps.Clone(stored)
		if version == backend.NoVersion { // if someone has deleted the object, the hosts must not count as new
			copied, _, _ := t.copy.read()
			maps.DeleteFunc(copied, func(name string, _ []string) bool { return unshared[name] != nil })
			addMissing(updated, copied)
		}
		kept := maps.Clone(unshared)
		for _, c := range changes {
			c.apply(updated, kept)
		}
		switch err := t.shared.writeIfChanged(stored, updated, version); {
		case errors.Is(err, backend.ErrConflict):
			continue
		case err != nil && version == backend.NoVersion:
			return nil, err
		case err != nil:
			return stored, err
		}
		return t.keepUnshared(updated, unshared, kept)
	}
}

func (c *pinChange) apply(shared, unshared hostkey.Set) {
	for _, name := range c.share {
		if shared[name] == nil && unshared[name] != nil {
			shared[name] = unshared[name]
		}
	}
	addMissing(shared, c.add)
	forgotten := 0
	for _, name := range c.forget {
		if shared[name] != nil || unshared[name] != nil {
			forgotten++
		}
		delete(shared, name)
		delete(unshared, name)
	}
	c.forgotten = max(c.forgotten, forgotten) // an earlier try may have succeeded
}

// keepUnshared drops the unshared pins that have been forgotten, or that the bucket now has. It returns all the pins.
// before is what the file held, and kept is those that have not been forgotten.
func (t *teamPins) keepUnshared(shared, before, kept hostkey.Set) (hostkey.Set, error) {
	left, err := t.unshared.update(func(set hostkey.Set) {
		maps.DeleteFunc(set, func(name string, _ []string) bool {
			return before[name] != nil && (kept[name] == nil || haveCommonKey(shared[name], kept[name]))
		})
	})
	t.stillUnshared.Store(&left)
	if differing := addMissing(shared, kept); len(differing) > 0 {
		t.store.Warn(fmt.Sprintf("the team has pinned other host keys than this machine had for %s, "+
			"so roster refuses those hosts; see roster hostkeys --help", target.Brief(differing)))
	}
	return shared, err
}

// writeUnshared keeps new pins on this machine, until the bucket can take them. stored may be nil, as from writeShared.
func (t *teamPins) writeUnshared(stored hostkey.Set, changes []*pinChange, cause error) (_ hostkey.Set, err error) {
	t.warnOnce.Do(func() {
		t.store.Warn("host keys are checked against this machine's copy of the team's, and are pinned only here: " +
			cause.Error())
	})
	if stored == nil {
		if stored, _, err = t.copy.read(); err != nil {
			return nil, err
		}
	}
	unshared, err := t.unshared.update(func(set hostkey.Set) {
		for _, c := range changes {
			addMissing(set, c.add)
			if c.forget != nil {
				c.err = cause
			}
		}
	})
	addMissing(stored, unshared)
	return stored, err
}
