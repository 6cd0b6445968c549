package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/internal/config/options"
	"github.com/cloudroster/roster/roster/fleet"
)

func newResumeCommand(o *opener) *cobra.Command {
	var retry fleet.Retries
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Go on with a run that was cut short",
		Long: `Go on with a run, with the same work, flags and waves, on the same instances.
First it collects --durable work, and carries on hosts that were caught in
mid-turn. Then it starts those on which nothing began. Hosts that failed or were
lost are named and left alone, unless a flag asks for them.

RUN is an id from "roster history", the start of one, or last, the default.
Passwords, input and the values of --env and --var are not kept, so give those
flags again.`,
		Example: `  roster resume
  roster resume k3f9 --retry-failed`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error { return runResume(o, cmd, runWord(args), retry) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&retry.Failed, "retry-failed", false, "start again on the hosts that failed or timed out")
	flags.BoolVar(&retry.Lost, "retry-lost", false, "start again on the hosts where the work may have been done")
	// The rest are handed on to the command that began the run.
	o.flags.registerLogin(flags)
	options.AddFlags(flags, "parallel")
	new(outputFlags).register(flags)
	registerYes(flags, new(bool))
	flags.Var(new(units.Share), "max-fail", "start no more hosts once more than this many of those that are left are not ok")
	flags.Bool("dry-run", false, "show the hosts and waves that are left, and connect to none")
	flags.Bool("ask-sudo-pass", false, "ask for the sudo password")
	flags.Bool("stdin", false, "give each host all of this command's input")
	flags.StringArray("env", nil, "set `KEY[=VALUE]` again, for each key that the run had")
	flags.StringArray("var", nil, "set `PATH=VALUE` again, for each var that the run had")
	return cmd
}

func runWord(args []string) string {
	if len(args) == 0 {
		return "last"
	}
	return args[0]
}

func runResume(o *opener, cmd *cobra.Command, word string, retry fleet.Retries) (err error) {
	if o.flags.rosterFile == "-" {
		o.rosterInput, err = io.ReadAll(io.LimitReader(o.Stdin, yamlfile.MaxRosterSize+1))
		if err != nil {
			return err
		}
	}
	w, err := o.open(cmd, nil)
	if err != nil {
		return err
	}
	run, err := w.runs().Find(word)
	if err != nil {
		return err
	}
	o.resuming = &resuming{id: run.ID, retry: retry, hosts: len(run.Results)}
	if json.Unmarshal(run.Request, &o.resuming.request) != nil || !slices.Contains([]string{"run", "put", "get", "apply", jobCommand}, o.resuming.Command) {
		return fmt.Errorf("run %s was made by another program, and only that can resume it", run.ID)
	}
	original, _, _ := cmd.Root().Find(strings.Fields(o.resuming.Command))
	if err := o.resuming.giveAgain(original, cmd.Flags()); err != nil {
		return fmt.Errorf("run %s: %w", run.ID, err)
	}
	original.SetContext(cmd.Context())
	return original.RunE(original, original.Flags().Args())
}

// giveAgain parses the stored command line into original. Flags that were given to resume take the place of the stored ones.
func (r *resuming) giveAgain(original *cobra.Command, given *pflag.FlagSet) (err error) {
	var words []string
	for _, word := range r.Flags {
		if name, _, _ := strings.Cut(strings.TrimPrefix(string(word), "--"), "="); !given.Changed(name) {
			words = append(words, string(word))
		}
	}
	given.Visit(func(f *pflag.Flag) {
		own := original.Flags().Lookup(f.Name)
		switch {
		case own != nil && own != f: // a flag of the root is shared, and has its value already
			for _, value := range valuesOf(f) {
				words = append(words, "--"+f.Name+"="+value)
			}
		case f.Name == "stdin" || f.Name == "env" || f.Name == "var":
			err = fmt.Errorf("it had no --%s", f.Name)
		}
	})
	for _, word := range r.Args {
		words = append(words, string(word))
	}
	if err := cmp.Or(err, original.ParseFlags(words)); err != nil {
		return err
	}
	return original.Args(original, original.Flags().Args())
}
