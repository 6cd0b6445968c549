package providers

import "errors"

// Kinds of [Error] that callers treat specially. Test for them with errors.Is.
var (
	// ErrDenied means that the credentials are good but lack a permission.
	ErrDenied = errors.New("permission denied")
	// ErrConfig means that the config or a local file is wrong, not the cloud.
	ErrConfig = errors.New("bad provider config")
)

// An Error is a failure in words fit for the user, with what to do about it.
type Error struct {
	Message string
	Hint    string
	// Kind is ErrDenied, ErrConfig, a context's error or nil.
	Kind error
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "; " + e.Hint
}

func (e *Error) Unwrap() error { return e.Kind }
