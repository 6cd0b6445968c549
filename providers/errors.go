package providers

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Kinds of [Error] that callers treat specially. Test for them with errors.Is.
var (
	// ErrDenied means that the credentials are valid but lack a permission.
	ErrDenied = errors.New("permission denied")
	// ErrConfig means that the config or a local file is wrong, not the cloud.
	ErrConfig = errors.New("bad provider config")
	// ErrThrottled means that the cloud asks for fewer requests. Nothing was done, so the call may be repeated.
	ErrThrottled = errors.New("throttled")
	// ErrTransient means that a retry is likely to succeed.
	ErrTransient = errors.New("transient failure")
)

// An Error is a failure described for the user: Message says what happened, and Hint says how to fix it.
type Error struct {
	Message string
	Hint    string
	// Kind classifies the error for errors.Is. It is a sentinel such as [ErrDenied], a context's error, or nil.
	Kind error
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

func (e *Error) Unwrap() error { return e.Kind }

// ConfigError returns an [Error] of the kind [ErrConfig].
func ConfigError(message, hint string) error {
	return &Error{Message: message, Hint: hint, Kind: ErrConfig}
}

// A PartialError reports a listing that failed in some regions and succeeded in the others.
type PartialError struct {
	// Instances are the instances that the listing did find.
	Instances []Instance
	// Regions maps each failed region to its error.
	Regions map[string]error
}

func (e *PartialError) Error() string {
	var messages []string
	for _, region := range slices.Sorted(maps.Keys(e.Regions)) {
		messages = append(messages, e.Regions[region].Error())
	}
	return strings.Join(messages, "; ")
}
