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
		verbosity Verbosity
		// atOnce is printed while warnings are held, and onRelease when they are released.
		atOnce, onRelease string
	}{
		{verbosity: Normal, atOnce: urgent + info, onRelease: plain},
		{verbosity: Quiet, atOnce: urgent},
		{verbosity: Verbose, atOnce: plain + urgent + info + "roster: debug\nroster: debug\n"},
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
		atOnce := stderr.String()
		release()
		if atOnce != c.atOnce || stderr.String() != c.atOnce+c.onRelease {
			t.Errorf("at %d: got %q, and then %q", c.verbosity, atOnce, stderr.String())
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

func TestAFailedStderrIsHiddenFromWriters(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	if n, err := io.WriteString(New(nil, nil, writer, nil).Stderr, "lost"); n != 4 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestRepeatMessagesAndMute(t *testing.T) {
	var out strings.Builder
	console := New(nil, &out, &out, nil)
	console.Log.Info("again")
	console.RepeatMessages()
	console.Log.Info("again")
	console.Mute()
	console.Log.Error("muted")
	fmt.Fprint(console.Stdout, "muted")
	if got, want := out.String(), "roster: again\nroster: again\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
