package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/options"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// resuming is what resume tells the command that began the run. Its methods accept nil, which is a new run.
type resuming struct {
	request
	id    string
	retry fleet.Retries
	// hosts is the number in the whole run.
	hosts int
}

func (r *resuming) dir() string {
	if r == nil {
		return ""
	}
	return string(r.Dir)
}

// local returns the path that a local one meant when the run began.
func (r *resuming) local(path string) string {
	if r == nil || filepath.IsAbs(path) {
		return path
	}
	return r.dir() + "/" + path // not Join, which would drop the "." of "folder/."
}

// hostCount returns the number that percentages are taken of.
func (r *resuming) hostCount(selected int) int {
	if r == nil {
		return selected
	}
	return r.hosts
}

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
	flags.StringArray("env", nil, "set `KEY=VALUE` again, for each key that the run had")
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

// checkGivenAgain makes sure that the work will be the same, though part of it was not kept.
func (r *resuming) checkGivenAgain(flags *pflag.FlagSet) error {
	for _, name := range secretFlags {
		given, _ := flags.GetBool(name) // a flag that the command lacks is not given
		switch had := slices.Contains(r.Again, name); {
		case had && !given:
			return fmt.Errorf("run %s had --%s, and what that gave is not kept; give the flag again", r.id, name)
		case given && !had && name == "stdin":
			return fmt.Errorf("run %s had no --stdin", r.id)
		}
	}
	return cmp.Or(r.checkKeys(flags, "env", r.Env), r.checkKeys(flags, "var", r.Vars))
}

func (r *resuming) checkKeys(flags *pflag.FlagSet, name string, had []string) error {
	distinct := func(keys []string) []string { return slices.Compact(slices.Sorted(slices.Values(keys))) }
	if given, _ := keysAndValues(flags, name); !slices.Equal(distinct(given), distinct(had)) {
		return fmt.Errorf("run %s had --%s for %s; values are not kept, so give just those again", r.id, name, cmp.Or(strings.Join(distinct(had), ", "), "nothing"))
	}
	return nil
}

// onRest does a job on what is left of the run that is resumed. Its exit status is that of the whole run.
func (r *runner) onRest(ctx context.Context, w *workspace, j job) error {
	rest, err := w.fleet.Resume(ctx, r.resuming.id, r.resuming.retry)
	if err != nil {
		return err
	}
	if len(rest.Hosts) > 0 {
		if err := r.resuming.checkGivenAgain(r.cmd.Flags()); err != nil {
			return err
		}
	}
	status := r.nameLeft(ctx, rest.Left)
	if len(rest.Hosts) == 0 {
		r.Log.Info(fmt.Sprintf("run %s has nothing to go on with", rest.ID))
		return withStatus(status, nil)
	}
	j.rollout.Resume = rest
	err = r.onHosts(ctx, w, rest.Hosts, j)
	// Hosts that were left alone decide the status, unless those that went on have called for a worse one.
	if own := statusOf(err); r.dryRun || status == exitOK || own != exitOK && own != exitUnreachable {
		return err
	}
	return withStatus(status, fmt.Errorf("run %s is not finished: it still has %s left alone", rest.ID, english.Plural(len(rest.Left), "host", "")))
}

// nameLeft warns of the hosts that are left as they are, and returns the exit status that they call for.
func (r *runner) nameLeft(ctx context.Context, left []fleet.Left) (status int) {
	byReason := map[string][]string{}
	for _, h := range left {
		reason := string(h.Status)
		if h.Out {
			reason += ", and drained or down"
		}
		switch {
		case h.Gone:
			reason += "; no longer running, or at another address"
			if h.Out && r.resuming.retry == (fleet.Retries{}) {
				reason += "; --retry-failed frees the place in the wave"
			}
		case h.Status == sshrun.Lost:
			reason += "; the work may have been done, and --retry-lost starts again"
		default:
			reason += "; --retry-failed starts again"
		}
		byReason[reason], status = append(byReason[reason], h.Name), worseStatus(status, h.Status)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		r.Log.Log(ctx, fleet.LevelAlert, "leaving "+target.Brief(byReason[reason])+" alone: "+reason)
	}
	return status
}
