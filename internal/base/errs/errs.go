// Package errs builds errors whose message is separate from what errors.Is finds in them.
package errs

import "fmt"

// Reword returns an error that wraps cause, and has a message of its own.
func Reword(cause error, format string, args ...any) error {
	return &reworded{message: fmt.Sprintf(format, args...), cause: cause}
}

type reworded struct {
	message string
	cause   error
}

func (e *reworded) Error() string { return e.message }

func (e *reworded) Unwrap() error { return e.cause }

// OfKind returns an error with the message of err, in which errors.Is also finds kind. It returns nil if err is nil.
func OfKind(kind, err error) error {
	if err == nil {
		return nil
	}
	return &classified{error: err, kind: kind}
}

type classified struct {
	error
	kind error
}

func (e *classified) Unwrap() []error { return []error{e.error, e.kind} }
