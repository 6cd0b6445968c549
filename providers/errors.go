package providers

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Kinds of [Error] that callers treat specially. Test for them with errors.Is.
var (
	// ErrDenied means that the credentials are good but lack a permission.
	ErrDenied = errors.New("permission denied")
	// ErrConfig means that the config or a local file is wrong, not the cloud.
	ErrConfig = errors.New("bad provider config")
	// ErrThrottled means that the cloud asks for fewer requests. Nothing was done, so the call may be repeated.
	ErrThrottled = errors.New("throttled")
	// ErrTransient means that another try may well pass.
	ErrTransient = errors.New("transient failure")
)

// An Error is a failure in words fit for the user, with what to do about it.
type Error struct {
	Message string
	Hint    string
	// Kind is one of those above, a context's error or nil.
	Kind error
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

func (e *Error) Unwrap() error { return e.Kind }

// A PartialError is a listing that failed only for some regions. It holds what the rest of it found.
type PartialError struct {
	Instances []Instance
	// Regions holds the failure in each.
	Regions map[string]error
}

func (e *PartialError) Error() string {
	var messages []string
	for _, region := range slices.Sorted(maps.Keys(e.Regions)) {
		messages = append(messages, e.Regions[region].Error())
	}
	return strings.Join(messages, "; ")
}
