package journal

import (
	"errors"
	"fmt"
	"strings"
)

// Last can be given in place of an id. It refers to the caller's run that began or ended most recently.
const Last = "last"

// ErrNoRun means that no run is on record, or none with the id that was asked for.
var ErrNoRun = errors.New("no such run is on record")

// Find returns the full id of the run that ref refers to. A ref is an id, a unique prefix of an id, or [Last].
func (s Runs) Find(ref string) (string, error) {
	if ref == Last {
		last, err := s.Last.Get()
		if err == nil && last.ID == "" {
			err = fmt.Errorf("%w: the last run was made by an older roster, which kept only @failed and @lost", ErrNoRun)
		}
		return last.ID, err
	}
	if s.storage().has(ref) {
		return ref, nil
	}
	stored, err := s.storage().list()
	if err != nil {
		return "", err
	}
	var ids []string
	for _, run := range stored {
		if ref != "" && strings.HasPrefix(run.id, ref) {
			ids = append(ids, run.id)
		}
	}
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("%w for this config: %.40q; see roster history", ErrNoRun, ref)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%q is the start of %d runs' ids; give more of it", ref, len(ids))
}
