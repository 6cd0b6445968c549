package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/input"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type runOptions struct {
	line   string
	script string
	stdin  bool
	env    []string
}

func newRunCommand(o *opener) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "run TARGET -- COMMAND...",
		Short: "Run a shell command on every host",
		Long: `Run a shell command on every host. The words after -- are joined with spaces and
given to the remote shell, as ssh does. With --script they are its arguments.`,
		Example: `  roster run 'web-*' -- uptime
  roster run '*' --fold -- 'uname -r'
  roster run @front --sudo --canary 1 --batch 25% \
      --health 'curl -fs localhost' -- systemctl restart nginx
  roster run @failed --sudo -- systemctl restart nginx`,
		Args: usage(1, 1, true),
	}
	r := newRunner(o, cmd)
	cmd.Flags().StringVar(&opts.script, "script", "", "run the local script `FILE` on each host")
	cmd.Flags().BoolVar(&opts.stdin, "stdin", false, "give each host all of this command's input")
	cmd.Flags().StringArrayVar(&opts.env, "env", nil, "set `KEY=VALUE` for the command (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, words := splitArgs(cmd, args)
		opts.line = strings.Join(words, " ")
		if err := opts.check(r.as.TTY, o.flags.rosterFile); err != nil {
			return err
		}
		w, err := o.open(cmd, target)
		if err != nil {
			return err
		}
		return runRun(cmd.Context(), r, w, opts)
	}
	return cmd
}

var envEntry = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func (o runOptions) check(tty bool, rosterFile string) error {
	for _, entry := range o.env {
		if !envEntry.MatchString(entry) {
			return errors.New("--env takes KEY=VALUE, with a key of letters, digits and _")
		}
	}
	switch {
	case o.script == "" && strings.TrimSpace(o.line) == "":
		return errors.New("there is no command; write it after --, or use --script")
	case o.stdin && tty:
		return errors.New("--stdin cannot go with --tty: a terminal would change the input, and never end it")
	case o.stdin && rosterFile == "-":
		return errors.New("--stdin cannot go with --roster-file -")
	}
	return nil
}

func runRun(ctx context.Context, r *runner, w *workspace, opts runOptions) (err error) {
	var script []byte
	if opts.script != "" {
		script, err = input.ReadScript(opts.script)
		if err != nil {
			return fmt.Errorf("--script: %w", err)
		}
	}
	var stdin *input.Spool
	if opts.stdin && !r.dryRun {
		stdin, err = input.NewSpool(ctx, r.Stdin)
		if err != nil {
			return fmt.Errorf("--stdin: %w", err)
		}
		defer stdin.Close()
	}
	work := func(ctx context.Context, s *fleet.Session) error {
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		command := sshrun.Command{Line: opts.line, Env: opts.env, As: s.As, Stdin: stdin.Reader(), Stdout: s.Stdout, Stderr: s.Stderr}
		if script != nil {
			return conn.RunScript(ctx, script, command)
		}
		return conn.Run(ctx, command)
	}
	return r.onTarget(ctx, w, job{work: work, env: opts.env, rollout: fleet.Rollout{Record: true}})
}
