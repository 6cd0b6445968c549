// Package shell reads lines and has each run on a set of hosts, whose connections
// the engine keeps open. It holds what lasts from line to line: the target, the folder and sudo.
package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/shellsyntax"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A Shell is one session. Set its exported fields, and call Loop.
type Shell struct {
	Input  Input
	Stdout io.Writer
	// Select returns the hosts of a target. There is at least one.
	Select func(ctx context.Context, target string) ([]*roster.Host, error)
	// Run does a job and reports it. It fails unless every host is ok.
	Run func(context.Context, Request) error
	// Terminal is nil if the lines come from a script, which ends at the first that fails.
	Terminal *Terminal
	// Sudo says whether lines run under sudo. The command :sudo changes it.
	Sudo bool

	target string
	hosts  []*roster.Host
	// dir is "" for the login user's home, and is relative to that.
	dir string
}

// An Input gives the lines. Its error at the end is io.EOF.
type Input interface {
	ReadLine(ctx context.Context, prompt string) (string, error)
}

// A Terminal is someone at a terminal, whose session outlasts mistakes.
type Terminal struct {
	// Interruptible returns a context that Ctrl-C ends.
	Interruptible func(context.Context) (context.Context, context.CancelFunc)
	// ShowError shows an error.
	ShowError func(error)
	// DropTyped discards what has been typed or pasted ahead.
	DropTyped func()
}

// A Request is work for the hosts.
type Request struct {
	Target string
	Hosts  []*roster.Host
	Sudo   bool
	Work   fleet.Work
	// Typed is the user's line, and Command is what the hosts are sent for it. Both are "" for the shell's own checks.
	Typed, Command string
}

// errQuit ends the session, and is no failure.
var errQuit = errors.New("quit")

// Loop selects the first target, and then takes lines until they end.
func (s *Shell) Loop(ctx context.Context, target string) error {
	if err := s.setTarget(ctx, target); err != nil {
		return err
	}
	err := s.attempt(ctx, s.logIn)
	for err == nil {
		var line string
		line, err = s.read(ctx)
		if err == nil {
			err = s.attempt(ctx, func(ctx context.Context) error { return s.do(ctx, line) })
		}
	}
	if errors.Is(err, errQuit) {
		return nil
	}
	return err
}

// attempt returns an error only if that must end the session.
func (s *Shell) attempt(ctx context.Context, step func(context.Context) error) error {
	if s.Terminal == nil {
		return cmp.Or(step(ctx), ctx.Err())
	}
	stepCtx, stop := s.Terminal.Interruptible(ctx)
	defer stop()
	err := step(stepCtx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errQuit):
		return err
	case err != nil && !errors.Is(err, context.Canceled):
		s.Terminal.ShowError(err)
	}
	// What was pasted after a line counted on that line: it may be the body of an "if", or be meant for other hosts.
	if err != nil || stepCtx.Err() != nil {
		s.Terminal.DropTyped()
	}
	return nil
}

func (s *Shell) prompt() string {
	words := []string{shorten(s.target), "(" + english.Plural(len(s.hosts), "host", "") + ")"}
	if s.dir != "" {
		words = append(words, shorten(s.dir))
	}
	if s.Sudo {
		words = append(words, "sudo")
	}
	return strings.Join(words, " ") + "> "
}

// shorten leaves room to type in 80 columns.
func shorten(text string) string {
	const most = 24
	runes := []rune(escape.Line(text))
	if len(runes) <= most {
		return string(runes)
	}
	return string(runes[:most/2-1]) + "..." + string(runes[len(runes)-most/2+2:])
}

// loneCD matches a line that does nothing but change the folder. On the hosts that would last only for the line.
var loneCD = regexp.MustCompile(`^cd(\s[^;&|]*)?;?\s*$`)

func (s *Shell) do(ctx context.Context, line string) error {
	switch word := strings.TrimSpace(line); {
	case word == "" || isComment(word):
		return nil
	case word == "exit":
		return errQuit
	case loneCD.MatchString(line):
		return s.own(ctx, strings.TrimSuffix(word, ";"))
	case len(word) > 1 && word[0] == ':' && unicode.IsLetter(rune(word[1])):
		return s.own(ctx, word[1:])
	case shellsyntax.ChangesFolder(line):
		return errors.New("the next line would not run in that folder; use :cd DIR to stay there, or (cd DIR && COMMAND) for this line alone")
	case shellsyntax.OnlySetsVariables(line):
		return errors.New("each line gets a new shell, so the next would not see that variable; set it on the line that uses it, as in: D=cache; ls $D")
	case startsHereDocument(line):
		return errors.New("each line is run by itself, so it cannot start a here-document; use put, or run --script")
	}
	command := s.inDir(line)
	return s.run(ctx, Request{Typed: line, Command: command, Work: once(command)})
}

func (s *Shell) run(ctx context.Context, j Request) error {
	if len(s.hosts) == 0 {
		return errors.New("no host is selected; choose some with :target TARGET")
	}
	j.Target = s.target
	j.Hosts = s.hosts
	j.Sudo = s.Sudo
	return s.Run(ctx, j)
}

// inDir uses only what sh, tcsh and fish all read alike.
// "cd DIR || exit; LINE" will not do, because tcsh -c goes on after exit.
func (s *Shell) inDir(line string) string {
	if s.dir == "" {
		return line
	}
	dir := s.dir
	if !path.IsAbs(dir) {
		dir = "./" + dir // or it could be an option, or be looked for in CDPATH
	}
	return "cd " + sshrun.Quote(dir) + " && eval " + sshrun.Quote(line)
}

// once runs a command. A kept connection may turn out to have dropped.
// If it does so before anything was sent, the host is logged in to again.
func once(command string) fleet.Work {
	run := fleet.Command(command)
	return func(ctx context.Context, s *fleet.Session) error {
		if _, err := s.Conn(ctx); err != nil {
			return err
		}
		err := run(ctx, s)
		if sshrun.ResultOf(err).Status != sshrun.Unreachable {
			return err
		}
		s.Disconnect()
		return run(ctx, s)
	}
}

// logIn shows a person at once which hosts cannot be reached. A script finds that out from its first line.
func (s *Shell) logIn(ctx context.Context) error {
	if s.Terminal == nil {
		return nil
	}
	return s.run(ctx, Request{Work: func(ctx context.Context, session *fleet.Session) error {
		_, err := session.Conn(ctx)
		return err
	}})
}
