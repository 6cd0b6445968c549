package sshrun

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/testkit/seeded"
)

// FuzzOutputFilter checks that the filter passes on exactly what follows the start marker,
// whatever comes before the marker and however the stream is split.
func FuzzOutputFilter(f *testing.F) {
	f.Add([]byte("Welcome <"), []byte("out > <TOKEN0123456789A:out>"), uint8(1))
	f.Fuzz(func(t *testing.T, preamble, output []byte, size uint8) {
		filter := newOutputFilter(As{})
		var passed bytes.Buffer
		stream := filter.newStream(&passed, stdoutStartMarker)
		output = bytes.ReplaceAll(output, []byte("TOKEN0123456789A"), []byte(filter.token))
		markers := []byte("<" + filter.token + ":42><" + filter.token + ":out>")
		for piece := range slices.Chunk(slices.Concat(preamble, markers, output), int(size)+1) {
			_, _ = stream.Write(piece)
		}
		if !isClosed(filter.started) || filter.leaderPID != 42 || !bytes.Equal(passed.Bytes(), output) {
			t.Errorf("got %q, with the leader %d", passed.Bytes(), filter.leaderPID)
		}
	})
}

func TestOutputFilterFindsMarkersHoweverTheyAreSplit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		answers, stdin := io.Pipe()
		f := newOutputFilter(As{Sudo: true, SudoPassword: "secret"})
		output := seeded.Text().Draw(t, "output")
		f.stdin = stdin
		var out strings.Builder
		stream := f.newStream(&out, stdoutStartMarker)
		noise := func() string {
			return strings.Repeat(seeded.Text().Draw(t, "noise"), rapid.SampledFrom([]int{1, 9000}).Draw(t, "times"))
		}
		marker := func(text string) string { return "<" + f.token + ":" + text + ">" }
		rest := noise() + "[sudo: " + f.prompt() + "] Password: " + marker("42") +
			noise() + marker(stderrStartMarker) + marker(stdoutStartMarker) + output
		for rest != "" {
			n := min(len(rest), rapid.SampledFrom([]int{1, 7, 32 << 10}).Draw(t, "size"))
			_, _ = io.WriteString(stream, rest[:n])
			rest = rest[n:]
		}
		if out.String() != output || f.leaderPID != 42 || !isClosed(f.started) || isClosed(f.wrongPassword) {
			t.Fatalf("it passed on %q, with the leader %d", &out, f.leaderPID)
		}
		if f.passwordSent {
			if answer, _ := bufio.NewReader(answers).ReadString('\n'); answer != "secret\n" {
				t.Fatalf("it answered %q", answer)
			}
		}
	})
}

func TestStartErrorExplainsWhyACommandDidNotStart(t *testing.T) {
	t.Parallel()
	sudo := As{Sudo: true}
	tests := []struct {
		name    string
		as      As
		output  string
		cause   error
		message string
	}{
		{
			name:    "no output",
			cause:   ErrNotStarted,
			message: "the host did not start the command, and said: nothing",
		},
		{
			name:    "forced command",
			output:  "Only git is allowed.\n",
			cause:   ErrNotStarted,
			message: "the host did not start the command, and said: Only git is allowed.",
		},
		{
			name:    "echoed command line is hidden",
			output:  "denied: sh -c 'secret'",
			cause:   ErrNotStarted,
			message: "the host did not start the command, and said: denied: ...",
		},
		{
			name:    "disabled user",
			output:  "Please login as the user \"ubuntu\" rather than the user \"root\".\n\n",
			cause:   ErrWrongUser,
			message: `the host refuses this user: Please login as the user "ubuntu" rather than the user "root".`,
		},
		{
			name:    "sudo needs a password",
			as:      sudo,
			output:  "sudo: a password is required\n",
			cause:   ErrSudoPassword,
			message: "sudo wants a password",
		},
		{
			name:    "sudo needs a terminal",
			as:      sudo,
			output:  "sudo: sorry, you must have a tty to run sudo\n",
			cause:   ErrSudoTTY,
			message: "sudo wants a terminal",
		},
		{
			name:    "doas cannot read the password without a terminal",
			as:      As{Sudo: true, Become: "doas", SudoPassword: "secret"},
			output:  "doas: Authentication required\n",
			cause:   ErrSudoTTY,
			message: "doas wants a terminal",
		},
		{
			name:    "sudoers forbids the command",
			as:      sudo,
			output:  "Sorry, user bob is not allowed to execute '/bin/sh -c secret' as root.\n",
			cause:   ErrSudo,
			message: "sudo refused: Sorry, user bob is not allowed to execute this command",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newOutputFilter(test.as)
			_, _ = io.WriteString(f.newStream(io.Discard, stderrStartMarker), test.output)
			err := f.startError(nil, io.Discard)
			if !errors.Is(err, test.cause) || err.Error() != test.message {
				t.Errorf("got %q, want %q wrapping %q", err, test.message, test.cause)
			}
		})
	}
}
