package tree

import "fmt"

// An Origin is where a value was written. Line is zero for a flag or a built-in value.
type Origin struct {
	File string
	Line int
	// Env is the environment variable that the value was taken from, if any.
	Env string
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Errorf returns an error that starts with the origin.
func (o Origin) Errorf(format string, args ...any) error {
	if o.File == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s: %w", o, fmt.Errorf(format, args...))
}
