package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/sshrun"
)

type runOptions struct {
	runFlags
	script string
	stdin  bool
	env    []string
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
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
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd, args, &o) },
	}
	o.registerFleet(cmd.Flags())
	o.registerSudo(cmd.Flags())
	cmd.Flags().StringVar(&o.script, "script", "", "run the local script `FILE` on each host")
	cmd.Flags().BoolVar(&o.stdin, "stdin", false, "give each host all of this command's input")
	cmd.Flags().StringArrayVar(&o.env, "env", nil, "set `KEY=VALUE` for the command (repeatable)")
	return cmd
}

var envEntry = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func (o *runOptions) checkRun(line, rosterFile string) error {
	for _, entry := range o.env {
		if !envEntry.MatchString(entry) {
			return errors.New("--env takes KEY=VALUE, with a key of letters, digits and _")
		}
	}
	switch {
	case o.script == "" && strings.TrimSpace(line) == "":
		return errors.New("there is no command; write it after --, or use --script")
	case o.stdin && o.as.TTY:
		return errors.New("--stdin cannot go with --tty: a terminal would change the input, and never end it")
	case o.stdin && rosterFile == "-":
		return errors.New("--stdin cannot go with --roster-file -")
	}
	return nil
}

func (a *app) run(cmd *cobra.Command, args []string, o *runOptions) error {
	target, words := splitArgs(cmd, args)
	line := strings.Join(words, " ")
	if err := o.checkRun(line, a.flags.rosterFile); err != nil {
		return err
	}
	o.as.Sudo = o.as.Sudo || o.askSudoPass
	q, err := a.begin(cmd, target)
	if err != nil {
		return err
	}
	var script []byte
	if o.script != "" {
		if script, err = readScript(o.script); err != nil {
			return fmt.Errorf("--script: %w", err)
		}
	}
	input := func() io.Reader { return nil }
	if o.stdin && !o.dryRun {
		if input, err = a.spoolStdin(cmd.Context()); err != nil {
			return fmt.Errorf("--stdin: %w", err)
		}
	}
	return a.onFleet(cmd, q, &o.runFlags, work{recorded: true, env: o.env, job: func(r *hostRun) sshrun.Job {
		return func(ctx context.Context, conn *sshrun.Conn, out sshrun.Output) error {
			command := sshrun.Command{Line: line, Env: o.env, As: r.as, Stdin: input(), Stdout: out.Stdout, Stderr: out.Stderr}
			if script != nil {
				return conn.RunScript(ctx, script, command)
			}
			return conn.Run(ctx, command)
		}
	}})
}

// readScript undoes what a Windows editor does to a script, which no shell would run.
func readScript(path string) ([]byte, error) {
	script, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(script)) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	if first, _, _ := bytes.Cut(script, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		script = bytes.ReplaceAll(script, []byte("\r\n"), []byte("\n"))
	}
	return script, nil
}

// spoolStdin keeps the input on disk, so that each host can read all of it at its own pace.
func (a *app) spoolStdin(ctx context.Context) (func() io.Reader, error) {
	spool, err := os.CreateTemp("", "roster-stdin-")
	if err != nil {
		return nil, err
	}
	a.atExit(func() { spool.Close() })
	if err := os.Remove(spool.Name()); err != nil {
		return nil, err
	}
	var size int64
	copied := make(chan error, 1)
	go func() {
		var err error
		size, err = io.Copy(spool, a.Stdin)
		copied <- err
	}()
	select {
	case err := <-copied:
		return func() io.Reader { return io.NewSectionReader(spool, 0, size) }, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
