package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// Help lists the shell's built-in commands.
const Help = `  :target TARGET   select other hosts, or the same ones afresh
  :hosts           name the selected hosts
  :cd [DIR]        run the next lines in DIR, or at home; cd alone does the same
  :sudo on|off     run the next lines under sudo, or not
  :quit            leave, as Ctrl-D does
`

// runBuiltin runs one of the shell's built-in commands. The line has no leading colon.
func (s *Shell) runBuiltin(ctx context.Context, line string) (err error) {
	name := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(name):])
	switch {
	case name == "target" && argument != "":
		err = s.setTarget(ctx, unquote(argument))
		if err == nil {
			err = s.logIn(ctx)
		}
	case name == "cd":
		err = s.setDir(ctx, argument)
	case name == "sudo" && (argument == "on" || argument == "off"):
		s.Sudo = argument == "on"
	case line == "hosts":
		_, err = fmt.Fprintln(s.Stdout, escape.Line(target.Fold(roster.Names(s.hosts))))
	case line == "help":
		_, err = io.WriteString(s.Stdout, Help)
	case line == "quit":
		return errQuit
	default:
		err = fmt.Errorf(":%.60s is not one of the shell's own commands, which are:\n%s", line, Help)
	}
	return err
}

// setTarget selects the hosts of a target. If that fails, no host stays selected, because the next line was not meant
// for the previous hosts.
func (s *Shell) setTarget(ctx context.Context, target string) (err error) {
	s.target = target
	s.hosts, err = s.Select(ctx, target)
	if err != nil {
		s.hosts = nil
	}
	return err
}

// setDir changes the folder for later lines, even if some hosts lack it.
// On those hosts, later lines then fail instead of running in the wrong folder.
func (s *Shell) setDir(ctx context.Context, argument string) error {
	dir := unquote(argument)
	rest, fromHome := strings.CutPrefix(dir+"/", "~/")
	quoted := dir != argument
	switch {
	case !quoted && needsExpansion(dir):
		return fmt.Errorf("no shell expands the folder of cd; write its path in place of %.60s, "+
			"or add quotes if that is really its name", argument)
	case dir == "" || fromHome:
		s.dir = path.Join(".", rest)
	case path.IsAbs(dir):
		s.dir = path.Clean(dir)
	default:
		s.dir = path.Join(s.dir, dir)
	}
	if s.dir == "." {
		s.dir = ""
		return nil
	}
	enter := commandWithReconnect(s.inDir("true"))
	err := s.run(ctx, Request{Work: func(ctx context.Context, session *fleet.Session) error {
		err := enter(ctx, session)
		if _, exited := errors.AsType[*sshrun.ExitError](err); exited {
			return errors.New("the folder is missing, or this user may not enter it")
		}
		return err
	}})
	if err != nil && ctx.Err() == nil {
		summary := fmt.Errorf("not every host could enter %s; no line will run on those until the next :cd", s.dir)
		return errors.Join(summary, err)
	}
	return err
}

// needsExpansion reports whether a real shell would give dir a special meaning, as it does $HOME, logs/*, ~root, "-" or
// a trailing comment. It accepts "~" and "~/", which setDir handles.
func needsExpansion(dir string) bool {
	otherUsersHome := strings.HasPrefix(dir, "~") && !strings.HasPrefix(dir+"/", "~/")
	return strings.ContainsAny(dir, "$`*?\\") || strings.Contains(dir, " #") || dir == "-" || otherUsersHome
}

// unquote removes one pair of quotes around a whole argument. They are not needed, but users type them by habit.
func unquote(argument string) string {
	for _, quote := range []string{`'`, `"`} {
		rest, opened := strings.CutPrefix(argument, quote)
		inner, after, closed := strings.Cut(rest, quote)
		if opened && closed && after == "" {
			return inner
		}
	}
	return argument
}
