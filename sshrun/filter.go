package sshrun

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cloudroster/roster/internal/base/capped"
)

// An outputFilter holds back a wrapped command's output until a start marker shows that the command has started.
//
// Output before the start marker comes from the shell's startup files or from sudo. It is discarded if the command
// starts, and otherwise explains why it did not. The filter also answers sudo's password prompt. The command's input
// waits for the filter, so that the command never reads the password, and sudo never reads the input.
type outputFilter struct {
	as As
	// token is a random string in every marker, so that other output is not mistaken for a marker.
	token string
	// stdin is where the password is written.
	stdin io.Writer

	// switchedUser is closed once sudo has switched user.
	switchedUser chan struct{}
	// started is closed once a start marker has arrived.
	started chan struct{}
	// wrongPassword is closed if sudo prompts a second time.
	wrongPassword chan struct{}
	// wantsEnv is closed once the host is ready to read the command's variables.
	wantsEnv chan struct{}

	mu           sync.Mutex
	streams      []*filteredStream
	passwordSent bool
	// leaderPID is the PID of the session's first process. It is valid once switchedUser is closed.
	leaderPID int
	// shellPID is the PID of the shell that runs the command, or zero until the host has reported it.
	shellPID atomic.Int64
}

func newToken() string { return rand.Text()[:16] }

func newOutputFilter(as As) *outputFilter {
	return &outputFilter{
		as:            as,
		token:         newToken(),
		switchedUser:  make(chan struct{}),
		started:       make(chan struct{}),
		wrongPassword: make(chan struct{}),
		wantsEnv:      make(chan struct{}),
	}
}

// A filteredStream is the stdout or the stderr of an outputFilter.
type filteredStream struct {
	filter      *outputFilter
	to          io.Writer
	startMarker string
	// open is set once the start marker has arrived.
	open atomic.Bool
	// held is the output since the last marker. If it grows long, its middle is dropped.
	held []byte
	// scanned is the length of the part of held whose password prompts have been handled.
	scanned int
}

// Each stream has its own start marker, because a terminal or a startup file may send both to stdout.
const (
	stdoutStartMarker = "out"
	stderrStartMarker = "err"
)

// shellMarker is followed by the PID of the command's shell.
const shellMarker = "shell="

// newStream returns a writer that passes everything after startMarker on to another.
func (f *outputFilter) newStream(to io.Writer, startMarker string) io.Writer {
	s := &filteredStream{filter: f, to: to, startMarker: startMarker}
	f.streams = append(f.streams, s)
	return s
}

func (s *filteredStream) Write(b []byte) (int, error) {
	output := b
	if !s.open.Load() {
		output = s.hold(b)
	}
	if len(output) == 0 {
		return len(b), nil
	}
	_, err := s.to.Write(output)
	return len(b), err
}

// hold buffers b and acts on any markers and prompts. It returns the bytes after the start marker, if that has come.
func (s *filteredStream) hold(b []byte) []byte {
	const maxHeld = 64 << 10
	f := s.filter
	f.mu.Lock()
	defer f.mu.Unlock()
	s.held = append(s.held, b...)
	for {
		_, marker, rest, found := cutMarker(s.held, f.token)
		if !found {
			break
		}
		s.held = rest
		s.scanned = 0
		if marker == s.startMarker {
			s.held = nil
			s.open.Store(true)
			closeOnce(f.started)
			return rest
		}
		if marker == envMarker {
			closeOnce(f.wantsEnv)
		}
		if text, found := strings.CutPrefix(marker, shellMarker); found {
			pid, _ := strconv.ParseInt(text, 10, 64) // if it is no number, the PID stays unknown
			f.shellPID.Store(pid)
		}
		if pid, err := strconv.Atoi(marker); err == nil && pid > 1 && !isClosed(f.switchedUser) {
			f.leaderPID = pid
			close(f.switchedUser)
		}
	}
	s.answerPrompts()
	if excess := len(s.held) - maxHeld; excess > 0 {
		// Drop the middle and not the start, where hideCommand finds the beginning of a quoted command.
		s.held = slices.Delete(s.held, maxHeld/2, maxHeld/2+excess)
		s.scanned = max(s.scanned-excess, maxHeld/2)
	}
	return nil
}

// cutMarker finds the first complete <TOKEN:text> in output, and returns its text and the bytes around it.
func cutMarker(output []byte, token string) (before []byte, text string, after []byte, found bool) {
	before, after, opened := bytes.Cut(output, []byte("<"+token+":"))
	inside, after, closed := bytes.Cut(after, []byte(">"))
	return before, string(inside), after, opened && closed
}

// answerPrompts sends the password at the first prompt. A second prompt means that the password is wrong.
func (s *filteredStream) answerPrompts() {
	f := s.filter
	for f.as.Sudo && f.as.mayPrompt() && !isClosed(f.switchedUser) {
		at := bytes.Index(s.held[s.scanned:], []byte(f.prompt()))
		if at < 0 {
			return
		}
		s.scanned += at + len(f.prompt())
		if f.passwordSent {
			closeOnce(f.wrongPassword)
			return
		}
		f.passwordSent = true
		go fmt.Fprintln(f.stdin, f.as.SudoPassword)
	}
}

// heldOutput returns the output that was held back, without password prompts or the text of the command.
// The caller must hold f.mu.
func (f *outputFilter) heldOutput() string {
	prompts := regexp.MustCompile(`(\[sudo: )?password-` + f.token + `(\] Password: )?|doas \(.*\) password: `)
	var parts []string
	for _, s := range f.streams {
		text := prompts.ReplaceAllString(hideCommand(string(s.held)), "")
		if text = strings.TrimSpace(text); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

// hideCommand cuts a message off where it starts to quote the command, which is long and may hold secrets.
func hideCommand(output string) string {
	if before, _, found := strings.Cut(output, " to execute '"); found {
		output = before + " to execute this command"
	}
	if before, _, found := strings.Cut(output, "sh -c "); found { // every wrapped command starts with this
		output = before + "..."
	}
	return output
}

// startError returns the reason why the command never started, and writes the held output to stderr. exit is nil if the
// host sent no exit status.
func (f *outputFilter) startError(exit *ExitError, stderr io.Writer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	output := f.heldOutput()
	if output != "" {
		fmt.Fprintln(stderr, output)
	}
	var brief capped.Message
	_, _ = io.WriteString(&brief, output)
	cause := notStartedError(brief.String())
	for _, s := range f.streams {
		cause = cmp.Or(wrongUserError(string(s.held)), cause)
	}
	if f.as.Sudo && !isClosed(f.switchedUser) {
		cause = cmp.Or(f.becomeError(brief.String()), cause)
	}
	return withExit(cause, exit)
}
