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

// Help lists the shell's own commands.
const Help = `  :target TARGET   select other hosts, or the same ones afresh
  :hosts           name the selected hosts
  :cd [DIR]        run the next lines in DIR, or at home; cd alone does the same
  :sudo on|off     run the next lines under sudo, or not
  :quit            leave, as Ctrl-D does
`

// own carries out one of the shell's own commands.
func (s *Shell) own(ctx context.Context, line string) (err error) {
	name := strings.Fields(line)[0]
	switch argument := strings.TrimSpace(line[len(name):]); {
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

// setTarget leaves no host selected if it fails. The next line was not meant for the old ones.
func (s *Shell) setTarget(ctx context.Context, target string) (err error) {
	s.target = target
	s.hosts, err = s.Select(ctx, target)
	if err != nil {
		s.hosts = nil
	}
	return err
}

// setDir changes the folder for later lines, even if some hosts lack it.
// Lines then fail on those hosts, and do not run in another folder.
func (s *Shell) setDir(ctx context.Context, argument string) error {
	dir := unquote(argument)
	rest, fromHome := strings.CutPrefix(dir+"/", "~/")
	switch {
	case dir == argument && (strings.ContainsAny(dir, "$`*?\\") || strings.Contains(dir, " #") || dir == "-" || dir != "" && dir[0] == '~' && !fromHome):
		return fmt.Errorf("no shell expands the folder of cd; write its path in place of %.60s, or add quotes if that is really its name", argument)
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
	enter := once(s.inDir("true"))
	err := s.run(ctx, Request{Work: func(ctx context.Context, session *fleet.Session) error {
		err := enter(ctx, session)
		if _, exited := errors.AsType[*sshrun.ExitError](err); exited {
			return errors.New("the folder is missing, or this user may not enter it")
		}
		return err
	}})
	if err != nil && ctx.Err() == nil {
		return errors.Join(fmt.Errorf("not every host could enter %s; no line will run on those until the next :cd", s.dir), err)
	}
	return err
}

// unquote removes the quotes that habit puts around a whole argument.
func unquote(argument string) string {
	for _, quote := range []string{`'`, `"`} {
		if inner, ok := strings.CutPrefix(argument, quote); ok && inner != "" && strings.Index(inner, quote) == len(inner)-1 {
			return strings.TrimSuffix(inner, quote)
		}
	}
	return argument
}
