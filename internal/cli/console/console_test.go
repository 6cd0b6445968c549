package console

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestMessages(t *testing.T) {
	const plain, urgent, info = "roster: warning: plain\n", "roster: warning: urgent\\x1b\n", "roster: info\n"
	for _, c := range []struct {
		verbosity     Verbosity
		held, release string
	}{
		{Normal, urgent + info, plain},
		{Quiet, urgent, ""},
		{Verbose, plain + urgent + info + "roster: debug\nroster: debug\n", ""},
	} {
		var stderr strings.Builder
		console := New(nil, nil, &stderr, nil)
		console.SetVerbosity(c.verbosity)
		release := console.HoldWarnings()
		for range 2 {
			console.Log.Warn("plain")
			console.Log.Log(t.Context(), slog.LevelWarn+2, "urgent\x1b")
			console.Log.Info("info")
			console.Log.Debug("debug")
		}
		held := stderr.String()
		release()
		if held != c.held || stderr.String() != c.held+c.release {
			t.Errorf("at %d: got %q, and then %q", c.verbosity, held, stderr.String())
		}
	}
}

func TestAFailedStdoutIsNoticedOnce(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	failures := 0
	console := New(nil, writer, nil, func() { failures++ })
	fmt.Fprintln(console.Stdout, "one")
	fmt.Fprintln(console.Stdout, "two")
	if err := console.Stdout.Err(); !errors.Is(err, io.ErrClosedPipe) || failures != 1 {
		t.Errorf("got %v, %d times", err, failures)
	}
}
