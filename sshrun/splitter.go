package sshrun

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A stepSplitter divides one output stream of a sequence between its steps, at the markers that steps_done prints.
type stepSplitter struct {
	token   string
	writers []io.Writer
	onDone  func(step int)

	done int
	// held is output that may be the start of a marker.
	held []byte
	// err is the first error from a writer. The steps are still counted after it.
	err error
}

func (s *stepSplitter) Write(b []byte) (int, error) {
	s.held = append(s.held, b...)
	for {
		before, text, after, found := cutMarker(s.held, s.token)
		if !found {
			break
		}
		s.passOn(before)
		s.held = after
		// Where stderr is merged into stdout, each marker arrives twice.
		if text == strconv.Itoa(s.done+1) && s.done < len(s.writers) {
			s.onDone(s.done)
			s.done++
		}
	}
	complete := len(s.held) - s.partialMarkerLength()
	s.passOn(s.held[:complete])
	s.held = s.held[complete:]
	return len(b), nil
}

// partialMarkerLength returns how many bytes at the end of s.held could be the start of a marker.
func (s *stepSplitter) partialMarkerLength() int {
	const maxDigits = 10
	start := bytes.LastIndexByte(s.held, '<')
	if start < 0 {
		return 0
	}
	tail := string(s.held[start:])
	opening := "<" + s.token + ":"
	if strings.HasPrefix(opening, tail) || strings.HasPrefix(tail, opening) && len(tail) <= len(opening)+maxDigits {
		return len(tail)
	}
	return 0
}

func (s *stepSplitter) passOn(output []byte) {
	if len(output) > 0 && s.err == nil {
		_, s.err = s.writers[min(s.done, len(s.writers)-1)].Write(output)
	}
}

// flush passes on what turned out not to be a marker. It returns an error if any output could not be written.
func (s *stepSplitter) flush() error {
	s.passOn(s.held)
	if s.err != nil {
		return fmt.Errorf("saving the output: %w", s.err)
	}
	return nil
}
