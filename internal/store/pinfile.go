package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cloudroster/roster/internal/store/backend"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// addMissing gives set the pins of the names that it lacks. It returns the names for which the two have no key in common.
func addMissing(set, more hostkey.Set) (differing []string) {
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if set[name] == nil {
			set[name] = more[name]
		} else if !haveCommonKey(set[name], more[name]) {
			differing = append(differing, name)
		}
	}
	return differing
}

func haveCommonKey(a, b []string) bool {
	return slices.ContainsFunc(a, func(key string) bool { return slices.Contains(b, key) })
}

// A pinFile is an object with pins.
type pinFile struct {
	backend backend.Backend
	key     string
}

func (f pinFile) read() (_ hostkey.Set, version string, _ error) {
	object, err := f.backend.Get(f.key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	set, err := hostkey.ParseSet(object.Content)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", f.backend.Where(f.key), err)
	}
	return set, object.Version, nil
}

func (f pinFile) writeIfChanged(before, after hostkey.Set, version string) error {
	if maps.EqualFunc(before, after, slices.Equal) {
		return nil
	}
	_, err := backend.Put(f.backend, f.key, after.Bytes(), version)
	return err
}

// update changes the pins, and returns them.
func (f pinFile) update(change func(hostkey.Set)) (hostkey.Set, error) {
	for {
		before, version, err := f.read()
		if err != nil {
			return nil, err
		}
		after := maps.Clone(before)
		change(after)
		if err := f.writeIfChanged(before, after, version); !errors.Is(err, backend.ErrConflict) {
			return after, err
		}
	}
}
