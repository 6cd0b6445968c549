package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/syncer"
	"github.com/cloudroster/roster/roster"
)

type syncOptions struct {
	syncer.Sync
	format    formatFlags
	maxShrink share
}

func (a *app) syncCommand() *cobra.Command {
	o := syncOptions{maxShrink: share{n: 50, percent: true, set: true}}
	cmd := &cobra.Command{
		Use:   "sync [TARGET] -o FILE",
		Short: "Keep a roster file current, from cron",
		Long: `Replace FILE in one step, and only if it would change. A source that fails keeps
its hosts from the last good sync. It never prompts, and prints nothing unless
something changed or failed.`,
		Example: `  roster sync -o /etc/salt/roster
  roster sync -o hosts.yaml --format ansible --on-change 'git commit -qam sync'
  roster sync -o /etc/salt/roster --check`,
		Args: usage(0, 1, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.console.Unattended = true
			release := a.console.HoldWarnings()
			outcome, err := a.sync(cmd, args, &o)
			if outcome.Differs || len(outcome.Stale) > 0 || err != nil {
				release()
			}
			return a.reportSync(outcome, err, &o)
		},
	}
	flags := cmd.Flags()
	o.format.register(flags)
	flags.StringVarP(&o.File, "output", "o", "", "the `FILE` to keep current")
	flags.BoolVar(&o.Force, "force", false, "replace a file that roster did not write, or that would empty or shrink")
	flags.BoolVar(&o.Check, "check", false, "print the difference, and write nothing")
	flags.Var(&o.maxShrink, "max-shrink", "refuse to lose more than five hosts and this `PERCENT` of them")
	flags.StringVar(&o.OnChange, "on-change", "", "run the shell `COMMAND` after a write")
	flags.StringVar(&o.MetricsFile, "metrics-file", "", "write Prometheus metrics to `FILE`")
	return cmd
}

func (a *app) sync(cmd *cobra.Command, args []string, o *syncOptions) (none syncer.Outcome, err error) {
	switch {
	case o.File == "" || o.File == "-":
		return none, errors.New("sync needs -o FILE; for stdout, use gen")
	case o.MetricsFile != "" && paths.Abs(o.MetricsFile) == paths.Abs(o.File):
		return none, errors.New("--metrics-file would replace the roster; give it a file of its own")
	case o.maxShrink.n > 100:
		return none, errors.New("--max-shrink is a percentage, from 0 to 100")
	}
	if err := errors.Join(a.refusePartial(cmd), o.format.check()); err != nil {
		return none, err
	}
	q, err := a.begin(cmd, args)
	if err != nil {
		return none, errors.Join(err, o.Abandon())
	}
	o.StateDir, o.MaxShrink, o.HookOutput = a.options.StateDir, o.maxShrink.n, a.stderr
	o.Identity = []string{a.config.Name, q.Target, strings.Join(slices.Sorted(slices.Values(a.flags.providers)), ",")}
	o.Warn = a.warnAlways
	o.Select = func(ctx context.Context, substitute func(roster.Source) []roster.Listing) (*discover.Result, error) {
		if err := a.checkEnvironmentKept(substitute); err != nil && !o.Force {
			return nil, err
		}
		q.Users, q.Whole, q.Substitute = true, true, substitute
		return a.discover(ctx, q)
	}
	o.Render = func(w io.Writer, sel *roster.Selection, mayBeEmpty bool) error {
		a.warnAbout(sel, q)
		q.given = q.given && !mayBeEmpty
		hosts, err := a.usable(sel, q)
		if err != nil {
			return err
		}
		return a.writeRoster(w, hosts, o.format)
	}
	return o.Run(cmd.Context())
}

// checkEnvironmentKept matters with no config, where a cloud whose credentials
// cron lacks would pass for one that the user has taken out.
func (a *app) checkEnvironmentKept(recorded func(roster.Source) []roster.Listing) error {
	for _, driver := range a.Drivers {
		if a.config.Path == "" && !driver.Ambient() && len(recorded(roster.Source{Provider: driver.Name})) > 0 {
			return withStatus(exitDiscovery, fmt.Errorf("the last sync listed %s, whose credentials are not in the environment now; set them, or drop its hosts with --force", driver.Name))
		}
	}
	return nil
}

func (a *app) reportSync(outcome syncer.Outcome, err error, o *syncOptions) error {
	out := bufio.NewWriter(a.stdout)
	list := func(verb string, names []string) {
		for _, name := range names {
			fmt.Fprintln(out, verb, escape.Line(name))
		}
	}
	if !a.flags.quiet || o.Check {
		list("added", outcome.Added)
		list("removed", outcome.Removed)
		list("changed", outcome.Changed)
		if outcome.Differs && len(outcome.Added)+len(outcome.Removed)+len(outcome.Changed) == 0 {
			list("changed", []string{o.File + ", but none of its hosts"})
		}
	}
	errs := []error{out.Flush()}
	for _, stale := range outcome.Stale {
		message := escape.Line(stale.String())
		if !stale.Since.IsZero() {
			message += fmt.Sprintf("; its hosts are kept, unchanged since %s", stale.Since.Format(time.RFC3339))
		}
		errs = append(errs, errors.New(message))
	}
	all := errors.Join(append(errs, err)...)
	switch {
	case len(outcome.Stale) > 0 && (err == nil || errors.Is(err, syncer.ErrHook)):
		return withStatus(exitDiscovery, all)
	case all == nil && o.Check && outcome.Differs:
		return withStatus(exitFailed, nil)
	}
	return all
}
