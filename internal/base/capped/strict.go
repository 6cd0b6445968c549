package capped

import "errors"

// ErrFull is returned by a write that would take a [Strict] past its limit.
var ErrFull = errors.New("the limit is reached")

// A Strict keeps exactly the first Limit bytes written to it. Writing more fails with [ErrFull].
// Use a Strict for data that is parsed or compared, and a [Buffer] for output that is shown.
type Strict struct {
	Limit int
	// OnFull, if set, is called by a write that does not fit. It can stop a source that ignores the error.
	OnFull func()

	Bytes []byte
	Full  bool
}

func (s *Strict) Write(b []byte) (int, error) {
	room := min(len(b), max(s.Limit-len(s.Bytes), 0))
	s.Bytes = append(s.Bytes, b[:room]...)
	if room < len(b) {
		s.Full = true
		if s.OnFull != nil {
			s.OnFull()
		}
		return room, ErrFull
	}
	return room, nil
}
