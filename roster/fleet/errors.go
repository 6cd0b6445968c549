package fleet

import (
	"errors"

	"github.com/cloudroster/roster/internal/base/escape"
)

// The kinds of error that a Fleet returns. Test for them with errors.Is.
var (
	// ErrConfig is a mistake in the config, or in a local file that it names.
	ErrConfig = errors.New("bad config")
	// ErrTarget is a target that cannot be parsed, names an unknown fact or group, or is ambiguous.
	ErrTarget = errors.New("bad target")
	// ErrDiscovery means that a source failed, so the hosts are not all known.
	// With errors.As, the error also gives the first [roster.Failure].
	ErrDiscovery = errors.New("discovery failed")
	// ErrNoMatch means that a target selects no usable host.
	ErrNoMatch = errors.New("no host matches")
	// ErrLocked means that another rollout has locked one of the hosts.
	ErrLocked = errors.New("a host is locked")
)

var errClosed = errors.New("the fleet is closed")

// A oneLineError escapes a message that contains text from a cloud, so that the text cannot forge lines of output.
type oneLineError struct{ error }

func (e oneLineError) Error() string { return escape.Line(e.error.Error()) }

func (e oneLineError) Unwrap() error { return e.error }
