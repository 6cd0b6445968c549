package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/input"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

type runOptions struct {
	line           string
	script         string
	stdin, noStdin bool
	hostEnv        bool
	env            []string
	durable        bool
	okExit         statuses
}

const durableUsage = "let the command outlive a dropped connection or a killed roster"

func newRunCommand(o *opener) *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "run TARGET -- COMMAND...",
		Short: "Run a shell command on every host",
		Long: `Run a shell command on every host. The words after -- are joined with spaces and
given to the remote shell, as ssh does. With --script they are its arguments.

On each host the stages are: login, --before, the command, a reboot, --health
and --after. One that does not pass ends that host's turn. With --reboot or
--reboot-if there need be no command. "roster resume" goes on after a stop.`,
		Example: `  roster run 'web-*' -- uptime
  roster run '*' --fold -- 'uname -r'
  roster run @front --sudo --canary 1 --batch 25% \
      --health 'curl -fs localhost' -- systemctl restart nginx
  roster run @failed --sudo -- systemctl restart nginx
  roster run tag.Role=web --sudo --durable --batch-by zone --canary 1 \
      --before ./drain --after ./undrain \
      --reboot-if 'test -e /var/run/reboot-required' -- apt-get -y upgrade`,
		Args: usage(1, 1, true),
	}
	r := newChangingRunner(o, cmd)
	cmd.Flags().StringVar(&opts.script, "script", "", "run the local script `FILE` on each host")
	cmd.Flags().BoolVar(&opts.stdin, "stdin", false, "give each host all of this command's input")
	cmd.Flags().BoolVar(&opts.noStdin, "no-stdin", false, "ignore this command's input")
	cmd.Flags().StringArrayVar(&opts.env, "env", nil, "set `KEY[=VALUE]` for the command; KEY alone takes the value from here (repeatable)")
	cmd.Flags().BoolVar(&opts.hostEnv, "host-env", false, "give the command the ROSTER_HOST_ variables that hooks get")
	o.flags.registerRaw(cmd.Flags())
	cmd.Flags().BoolVar(&opts.durable, "durable", false, durableUsage)
	cmd.Flags().Var(&opts.okExit, "ok-exit", "take the exit statuses in `LIST` for ok, as well as 0")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, words := splitArgs(cmd, args)
		opts.line = strings.Join(words, " ")
		if err := opts.check(&r.runFlags, &o.flags); err != nil {
			return err
		}
		env, err := resolveEnv(opts.env)
		if err != nil {
			return err
		}
		opts.env = env
		w, err := o.open(cmd, target)
		if err != nil {
			return err
		}
		return runRun(cmd.Context(), r, w, opts)
	}
	return cmd
}

var envKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// resolveEnv turns each --env KEY into KEY=VALUE, with the value from roster's own environment.
func resolveEnv(entries []string) (resolved []string, _ error) {
	for _, entry := range entries {
		key, value, given := strings.Cut(entry, "=")
		if !envKey.MatchString(key) {
			return nil, errors.New("--env takes KEY=VALUE or KEY, with a key of letters, digits and _")
		}
		if !given {
			value, given = os.LookupEnv(key)
		}
		if !given {
			return nil, fmt.Errorf("--env %s: it is not in roster's environment; export it, or write %[1]s=VALUE", key)
		}
		resolved = append(resolved, key+"="+value)
	}
	return resolved, nil
}

func (o runOptions) check(f *runFlags, global *globalFlags) error {
	needsSh := o.script != "" || len(o.env) > 0 || o.hostEnv || o.durable || f.wantsSudo() || f.waves.Reboots()
	switch {
	case global.raw && needsSh:
		return errors.New("--raw sends only the line itself, so it cannot go with --script, --env, --host-env, --durable, sudo or a reboot")
	case o.stdin && o.noStdin:
		return errors.New("use only one of --stdin and --no-stdin")
	case !o.hasWork() && (!f.waves.Reboots() || o.stdin):
		return errors.New("there is no command; write it after --, or use --script")
	case o.durable && f.as.TTY:
		return errors.New("--durable cannot go with --tty: a terminal ends with its connection")
	case o.stdin && f.as.TTY:
		return errors.New("--stdin cannot go with --tty: a terminal would change the input, and never end it")
	case o.stdin && global.rosterFile == "-":
		return errors.New("--stdin cannot go with --roster-file -")
	}
	return nil
}

func (o runOptions) hasWork() bool { return o.script != "" || strings.TrimSpace(o.line) != "" }

func (o runOptions) describe() string {
	if o.script != "" {
		return strings.TrimSpace("run --script " + o.script + " " + o.line)
	}
	if !o.hasWork() {
		return "run, only to reboot"
	}
	return "run " + o.line
}

func (o runOptions) readScript(resumed *resuming) ([]byte, error) {
	if o.script == "" {
		return nil, nil
	}
	if resumed != nil {
		return resumed.Script, nil
	}
	return input.ReadScript(o.script)
}

func runRun(ctx context.Context, r *runner, w *workspace, opts runOptions) error {
	script, err := opts.readScript(r.resuming)
	if err != nil {
		return fmt.Errorf("--script: %w", err)
	}
	if err := opts.checkReboot(r, script); err != nil {
		return err
	}
	var stdin *input.Spool
	if opts.stdin && !r.dryRun {
		stdin, err = input.NewSpool(ctx, r.Stdin)
		if err != nil {
			return fmt.Errorf("--stdin: %w", err)
		}
		defer stdin.Close()
	}
	j := job{
		env:     opts.env,
		script:  script,
		what:    opts.describe(),
		changes: true,
		secrets: stdin.FirstLines(),
		rollout: fleet.Rollout{Durable: opts.durable, OKExit: opts.okExit, HostEnv: opts.hostEnv},
	}
	if opts.hasWork() {
		j.work = opts.work(script, stdin)
		j.lastCheck = func() error { return opts.checkInput(r) }
	}
	return r.onTarget(ctx, w, j)
}

// checkReboot skips a resumed run, which must be able to finish what an earlier release began.
func (o runOptions) checkReboot(r *runner, script []byte) error {
	switch {
	case r.resuming != nil:
		return nil
	case script != nil:
		return r.waves.CheckCommand(string(script))
	}
	return r.waves.CheckCommand(o.line)
}

// checkInput refuses to ignore input silently. "echo new | roster run web -- 'cat > file'" would empty the file.
func (o runOptions) checkInput(r *runner) error {
	if o.stdin || o.noStdin || r.resuming != nil || !input.Waiting(r.Stdin) {
		return nil
	}
	return errors.New("data is waiting on standard input, and the command would not get it; add --stdin to send it to every host, or --no-stdin to ignore it")
}

func (o runOptions) work(script []byte, stdin *input.Spool) fleet.Work {
	return func(ctx context.Context, s *fleet.Session) error {
		command := sshrun.Command{Line: o.line, Env: slices.Concat(s.Env, o.env), As: s.As, Stdin: stdin.Reader(), Stdout: s.Stdout, Stderr: s.Stderr}
		if o.durable {
			return s.RunDurably(ctx, command, script)
		}
		conn, err := s.Conn(ctx)
		if err != nil {
			return err
		}
		if script != nil {
			return conn.RunScript(ctx, script, command)
		}
		return conn.Run(ctx, command)
	}
}
