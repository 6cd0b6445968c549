package fleet

import (
	"errors"

	"github.com/cloudroster/roster/internal/base/escape"
)

// The kinds of error that a Fleet returns. Test for them with errors.Is.
var (
	// ErrConfig is a mistake in the config, or in a local file that it names.
	ErrConfig = errors.New("bad config")
	// ErrTarget is a target that cannot be read, names an unknown fact or group, or is ambiguous.
	ErrTarget = errors.New("bad target")
	// ErrDiscovery means that a source failed, so the hosts are not all known.
	// With errors.As, the error also gives the first [roster.Failure].
	ErrDiscovery = errors.New("discovery failed")
	// ErrNoMatch means that a target selects no usable host.
	ErrNoMatch = errors.New("no host matches")
)

var errClosed = errors.New("the fleet is closed")

// A kindError adds a kind to an error, and keeps its message.
type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

// ofKind returns nil for a nil error.
func ofKind(kind, err error) error {
	if err == nil {
		return nil
	}
	return kindError{err, kind}
}

// oneLine escapes a message that holds a cloud's text, so that it cannot pass for several lines of roster's own.
type oneLine struct{ error }

func (e oneLine) Error() string { return escape.Line(e.error.Error()) }

func (e oneLine) Unwrap() error { return e.error }
