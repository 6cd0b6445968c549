package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/cli/report"
	"github.com/cloudroster/roster/internal/feature/shell"
	"github.com/cloudroster/roster/roster"
)

func newShellCommand(o *opener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell TARGET",
		Short: "Log in once, and run each line on every host",
		Long: `Log in to the hosts once, and run each line on all of them over those
connections. Equal output is shown once. Each line gets a new remote shell, so
variables do not last. A dropped connection is made again, and a line is never
repeated. Each line is a run in "roster history".

On a terminal, Ctrl-C stops the line and not the shell. From a pipe, the shell
stops at the first line that is not ok, and exits with its status.

` + shell.Help,
		Example: `  roster shell tag.Role=web
  printf '%s\n' ':cd /srv/app' 'git pull' | roster shell 'web-*' --json`,
		Args: usage(1, 1, false),
	}
	s := &shellRunner{runner: newRunner(o, cmd)}
	registerYes(cmd.Flags(), &s.yes)
	o.flags.registerRaw(cmd.Flags())
	cmd.Flags().BoolVar(&s.live, "live", false, "show lines of output as they come, as run does")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case o.flags.rosterFile == "-":
			return errors.New("shell reads its lines from the input, so it cannot go with --roster-file -")
		case s.live && (s.fold || s.diff || s.json):
			return errors.New("--live cannot go with --fold, --diff or --json")
		}
		o.keepConnections = true
		s.workspace, err = o.open(cmd, args)
		if err != nil {
			return err
		}
		if s.dryRun {
			return s.onTarget(cmd.Context(), s.workspace, job{})
		}
		return s.loop(cmd.Context())
	}
	return cmd
}

// A shellRunner runs each job of a shell as the run command would.
type shellRunner struct {
	*runner
	workspace *workspace
	live      bool
}

func (s *shellRunner) loop(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	lines := s.Lines()
	session := &shell.Shell{Input: lines, Stdout: s.Stdout, Select: s.choose, Run: s.run, Sudo: s.rollout(job{}, 0).As.Sudo}
	if s.json {
		session.Stdout = s.Stderr
	}
	if s.Typing() {
		session.Person = &shell.Person{Interruptible: s.catchInterrupts, Tell: func(err error) { printError(s.Console, err) }, DropTyped: lines.DropTyped}
	}
	return session.Loop(ctx, s.workspace.target)
}

// choose selects hosts. It is here that confirm_over asks, and not at every line.
func (s *shellRunner) choose(ctx context.Context, target string) ([]*roster.Host, error) {
	s.RepeatMessages()
	s.workspace.target = target
	hosts, err := s.selectHosts(ctx, s.workspace)
	if err != nil {
		return nil, err
	}
	return hosts, s.confirm(ctx, s.workspace, hosts, "run each line of a shell")
}

func (s *shellRunner) run(ctx context.Context, line shell.Job) error {
	r, j := *s.runner, job{work: line.Work, mode: report.Fold, line: line.Typed}
	r.as.Sudo = line.Sudo
	if !line.Sudo {
		r.as.SudoUser, r.askSudoPass = "", false
	}
	if s.live {
		j.mode = report.Live
	}
	if line.Command == "" {
		r.runFlags, j.mode, j.quiet = runFlags{as: r.as, askSudoPass: r.askSudoPass}, report.Silent, true
	} else {
		j.what, j.amend = "run "+line.Command, func(q *request) { asRun(q, line) }
		if err := r.waves.CheckCommand(line.Typed); err != nil {
			return err
		}
	}
	return r.onHosts(ctx, s.workspace, line.Hosts, j)
}

// asRun turns the shell's request into that of a run of one line, which resume can go on with.
func asRun(q *request, line shell.Job) {
	q.Command, q.Args = "run", []escape.Exact{escape.Exact(line.Target), "--", escape.Exact(line.Command)}
	q.Flags = slices.DeleteFunc(q.Flags, func(word escape.Exact) bool {
		name, _, _ := strings.Cut(string(word), "=")
		return name == "--live" || name == "--sudo" || name == "--sudo-user" && !line.Sudo
	})
	if line.Sudo {
		q.Flags = append(q.Flags, "--sudo=true")
	} else {
		q.Again = slices.DeleteFunc(q.Again, func(name string) bool { return name == "ask-sudo-pass" })
	}
}
