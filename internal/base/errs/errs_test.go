package errs

import (
	"errors"
	"io"
	"io/fs"
	"testing"
)

func TestRewordKeepsTheCause(t *testing.T) {
	err := Reword(io.EOF, "%s hung up", "web-1")
	if err.Error() != "web-1 hung up" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestOfKindKeepsTheMessageAndTheCause(t *testing.T) {
	err := OfKind(fs.ErrInvalid, io.EOF)
	if err.Error() != "EOF" || !errors.Is(err, io.EOF) || !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	if err := OfKind(fs.ErrInvalid, nil); err != nil {
		t.Errorf("got %v for no error", err)
	}
}
