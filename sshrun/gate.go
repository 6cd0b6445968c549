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

// A gate holds back a composed command's output until a marker shows that the work has begun.
//
// What comes before the marker is from start-up files, or from sudo. It is dropped if the work
// begins, and otherwise explains why it did not. The gate also answers sudo's prompt, and input
// waits for it, so that the password can never become the work's input nor the input a password.
type gate struct {
	as    As
	token string
	stdin io.Writer

	// became is closed once sudo has started its command, and begun once the work itself has.
	became, begun chan struct{}
	// wrongPassword is closed if sudo asks a second time.
	wrongPassword chan struct{}
	// wantsEnv is closed once the host is ready to read the command's variables.
	wantsEnv chan struct{}

	mu      sync.Mutex
	streams []*gatedStream
	asked   bool
	// leader is the id of the session's first process, once became is closed.
	leader int
}

func newGate(as As) *gate {
	return &gate{
		as: as, token: rand.Text()[:16],
		became: make(chan struct{}), begun: make(chan struct{}), wrongPassword: make(chan struct{}),
		wantsEnv: make(chan struct{}),
	}
}

// A gatedStream is stdout or stderr.
type gatedStream struct {
	*gate
	to     io.Writer
	marker string // that opens it
	open   atomic.Bool
	// held is what has come so far, less its middle if it is long, and scanned is how much of it holds no new prompt.
	held    []byte
	scanned int
}

// The markers of the two streams differ, because a terminal or a start-up file may send both to stdout.
const stdoutMarker, stderrMarker = "out", "err"

func (g *gate) guard(to io.Writer, marker string) io.Writer {
	s := &gatedStream{gate: g, to: to, marker: marker}
	g.streams = append(g.streams, s)
	return s
}

func (s *gatedStream) Write(b []byte) (int, error) {
	work := b
	if !s.open.Load() {
		work = s.hold(b)
	}
	if len(work) == 0 {
		return len(b), nil
	}
	_, err := s.to.Write(work)
	return len(b), err
}

// hold takes bytes that may come before the marker, and returns any that follow it.
func (s *gatedStream) hold(b []byte) []byte {
	const most = 64 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, b...)
	for {
		_, rest, found := bytes.Cut(s.held, []byte("<"+s.token+":"))
		text, rest, whole := bytes.Cut(rest, []byte(">"))
		if !found || !whole {
			break
		}
		s.held = rest
		s.scanned = 0
		if string(text) == s.marker {
			s.held = nil
			s.open.Store(true)
			closeOnce(s.begun)
			return rest
		}
		if string(text) == envMarker {
			closeOnce(s.wantsEnv)
		}
		if leader, err := strconv.Atoi(string(text)); err == nil && leader > 1 && !closed(s.became) {
			s.leader = leader
			close(s.became)
		}
	}
	s.answerPrompts()
	if spare := len(s.held) - most; spare > 0 {
		// The start is kept too, for what hideCommand looks for there.
		s.held = slices.Delete(s.held, most/2, most/2+spare)
		s.scanned = max(s.scanned-spare, most/2)
	}
	return nil
}

func (s *gatedStream) answerPrompts() {
	for s.as.Sudo && s.as.mayPrompt() && !closed(s.became) {
		at := bytes.Index(s.held[s.scanned:], []byte(s.prompt()))
		if at < 0 {
			return
		}
		s.scanned += at + len(s.prompt())
		if s.asked {
			closeOnce(s.wrongPassword)
			return
		}
		s.asked = true
		go fmt.Fprintln(s.stdin, s.as.SudoPassword)
	}
}

// said returns what came in place of the marker, fit to be shown. Call it with the lock held.
func (g *gate) said() string {
	prompts := regexp.MustCompile(`(\[sudo: )?password-` + g.token + `(\] Password: )?|doas \(.*\) password: `)
	var text []string
	for _, s := range g.streams {
		if said := strings.TrimSpace(prompts.ReplaceAllString(hideCommand(string(s.held)), "")); said != "" {
			text = append(text, said)
		}
	}
	return strings.Join(text, "\n")
}

// hideCommand cuts a message off where it starts to quote the command, which is long and may hold secrets.
func hideCommand(said string) string {
	if before, _, found := strings.Cut(said, " to execute '"); found {
		said = before + " to execute this command"
	}
	if before, _, found := strings.Cut(said, "sh -c "); found { // every wrapped line starts with this
		said = before + "..."
	}
	return said
}

// failure says why the work never began, and passes on what the host said. Exit may be nil.
func (g *gate) failure(exit *ExitError, stderr io.Writer) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	said := g.said()
	if said != "" {
		fmt.Fprintln(stderr, said)
	}
	var brief capped.Message
	_, _ = io.WriteString(&brief, said)
	cause := noProof(brief.String())
	for _, s := range g.streams {
		cause = cmp.Or(wrongUser(string(s.held)), cause)
	}
	if g.as.Sudo && !closed(g.became) {
		cause = cmp.Or(g.becomeError(brief.String()), cause)
	}
	return withExit(cause, exit)
}
