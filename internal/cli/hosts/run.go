package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/cli/factory"
	"github.com/cloudroster/roster/internal/cli/runner"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/internal/feature/job"
)

type runOptions struct {
	run     runner.Options
	command spec.Command
	env     []string
	noStdin bool
}

func newRun(f *factory.Factory) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run TARGET -- COMMAND...",
		Short: "Run a shell command on every host",
		Long: `Run a shell command on every host. The words after -- are joined with spaces and
given to the remote shell, as ssh does. With --script they are its arguments.

On each host the order is: login, --drain, --before, the command, a reboot,
--health, --after, and back into the load balancers. If a step fails, the host's
later steps are skipped. With --reboot or --reboot-if, the command is optional.
To continue a run that was interrupted, use "roster resume".`,
		Example: `  roster run 'web-*' -- uptime
  roster run '*' --fold -- 'uname -r'
  roster run @front --sudo --canary 1 --batch 25% \
      --health 'curl -fs localhost' -- systemctl restart nginx
  roster run @failed --sudo -- systemctl restart nginx
  roster run tag.Role=web --sudo --durable --batch-by zone --canary 1 \
      --drain --reboot -- /usr/local/bin/migrate`,
		Args: factory.Args(1, 1, true),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, words := factory.SplitArgs(cmd, args)
			o.command.Line = strings.Join(words, " ")
			return runRun(cmd.Context(), f, target, &o)
		},
	}
	flags := cmd.Flags()
	o.run.AddFlags(flags, &f.Flags)
	o.run.AddChangeFlags(flags)
	f.Flags.AddRaw(flags)
	flags.StringVar(&o.command.ScriptPath, "script", "", "run the local script `FILE` on each host")
	flags.BoolVar(&o.command.Stdin, "stdin", false, "give each host all of this command's input")
	flags.BoolVar(&o.noStdin, "no-stdin", false, "ignore this command's input")
	flags.StringArrayVar(&o.env, "env", nil,
		"set `KEY[=VALUE]` for the command; KEY alone takes the value from here (repeatable)")
	flags.BoolVar(&o.command.HostEnv, "host-env", false, "give the command the ROSTER_HOST_ variables that hooks get")
	flags.BoolVar(&o.command.Durable, "durable", false, runner.DurableUsage)
	flags.Var(&o.command.OKExit, "ok-exit", "treat the exit statuses in `LIST` as ok, as well as 0")
	return cmd
}

func (o *runOptions) check(global *factory.Flags) error {
	command := o.command
	sudo := o.run.Spec.Sudo
	rollout := o.run.Spec.Rollout
	whole := o.run.Spec
	whole.Work.Command = &command
	needsCommand := !rollout.Reboots() || command.Stdin
	switch {
	case global.Access.Raw && whole.NeedsShell(spec.Input{Env: o.env}):
		return errors.New("--raw sends only the line itself, " +
			"so it cannot be used with --script, --env, --host-env, --durable, sudo or a reboot")
	case command.Stdin && o.noStdin:
		return errors.New("use only one of --stdin and --no-stdin")
	case command.IsEmpty() && needsCommand:
		return errors.New("there is no command; write it after --, or use --script")
	case command.Stdin && sudo.TTY:
		return errors.New("--stdin cannot be used with --tty: a terminal would change the input, and never end it")
	case command.Stdin && global.RosterFile == "-":
		return errors.New("--stdin cannot be used with --roster-file -")
	}
	return nil
}

func runRun(ctx context.Context, f *factory.Factory, target []string, o *runOptions) error {
	if err := o.check(&f.Flags); err != nil {
		return err
	}
	if o.command.Stdin && target[0] == factory.FromStdin {
		return errors.New("--stdin cannot be used with the target -, because both read standard input")
	}
	env, err := runner.ResolveEnv(o.env)
	if err != nil {
		return err
	}
	o.command.Env = spec.Keys(env)
	o.run.Spec.Work.Command = &o.command
	r, err := openRunner(ctx, f, target, &o.run)
	if err != nil {
		return err
	}
	if err := o.readScript(); err != nil {
		return err
	}
	input := spec.Input{Env: env}
	if o.command.Stdin {
		if err := r.ReadStdin(ctx, &input); err != nil {
			return err
		}
	}
	run, err := r.Prepare(input)
	if err != nil {
		return err
	}
	run.LastCheck = func() error { return o.checkInput(f.Console.Stdin) }
	return r.OnTarget(ctx, run)
}

// readScript reads the script, if there is one. It refuses a script or a line that would reboot a host in a rollout.
func (o *runOptions) readScript() (err error) {
	if o.command.ScriptPath == "" {
		return o.run.Spec.Rollout.CheckCommand(o.command.Line)
	}
	if o.command.Script, err = job.ReadScript(o.command.ScriptPath); err != nil {
		return fmt.Errorf("--script: %w", err)
	}
	return o.run.Spec.Rollout.CheckCommand(string(o.command.Script))
}

// checkInput refuses to ignore input silently. "echo new | roster run web -- 'cat > file'" would empty the file.
func (o *runOptions) checkInput(stdin *os.File) error {
	if o.command.Stdin || o.noStdin || o.command.IsEmpty() || !runner.InputIsWaiting(stdin) {
		return nil
	}
	return errors.New("data is waiting on standard input, and the command would not get it; " +
		"add --stdin to send it to every host, or --no-stdin to ignore it")
}
