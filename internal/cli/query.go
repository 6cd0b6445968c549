package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudroster/roster/internal/discover"
	"github.com/cloudroster/roster/internal/state"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/roster"
)

// A query is the hosts that a command wants.
type query struct {
	discover.Request
	// given is false if the user named no target, which means every host.
	given bool
}

// splitArgs returns the words before and after "--".
func splitArgs(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// usage checks the number of words before any "--". Most commands take no "--", and count all.
func usage(least, most int, dash bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash {
			args, _ = splitArgs(cmd, args)
		}
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most && dash && cmd.ArgsLenAtDash() < 0:
			return fmt.Errorf("too many arguments, from %q on; put -- before the command, and quote the target\nusage: %s", args[most], cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments, from %q on; if the shell expanded a *, quote the target or give one path\nusage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// begin loads the config and reads the target, which is the first of args if there is one.
func (a *app) begin(cmd *cobra.Command, args []string) (q query, err error) {
	if err := a.load(cmd); err != nil {
		return q, err
	}
	q.Config, q.Target, q.given = &a.config.Config, "*", len(args) > 0
	if len(a.flags.providers) > 0 {
		q.Keep = func(h *roster.Host) bool { return a.wantsProvider(h.Source.Provider) }
	}
	if !q.given {
		if a.flags.regex || a.flags.list || a.flags.group {
			return q, errors.New("-E, -L and -N need a target")
		}
		return q, nil
	}
	if q.Target, err = a.flags.spell(args[0]); err != nil {
		return q, err
	}
	if q.Sets, err = a.lastRunSets(q.Target); err != nil || a.flags.rosterFile != "" {
		return q, err // a roster file may bring groups of its own
	}
	return q, a.config.CheckTarget(q.Target, q.Sets)
}

// spell turns a target under -E, -L or -N into the target language.
func (f globalFlags) spell(s string) (string, error) {
	switch {
	case f.regex && f.list || f.regex && f.group || f.list && f.group:
		return "", errors.New("use only one of -E, -L and -N")
	case f.regex:
		return "E@" + target.Quote(s), nil
	case f.group:
		return "N@" + target.Quote(s), nil
	case f.list:
		return "L@" + target.Quote(strings.Join(strings.Fields(s), ",")), nil
	}
	return s, nil
}

// lastRunSets reads @failed and @lost, if the target names them.
func (a *app) lastRunSets(s string) (roster.Sets, error) {
	t, err := target.Parse(s)
	if err != nil {
		return nil, err
	}
	sets := roster.Sets{"failed": {}, "lost": {}}
	if !slices.ContainsFunc(t.Groups, func(g string) bool { return sets[g] != nil }) {
		return sets, nil
	}
	var last state.LastRun
	found, err := state.Read(a.lastRunPath(), &last)
	if err != nil {
		return nil, err
	}
	// Without this, "not @failed" would be the whole fleet.
	if !found {
		return nil, withStatus(exitNoHosts, errors.New("@failed and @lost need an earlier run, put, get or apply with this config, and none is on record"))
	}
	for name, keys := range map[string][]string{"failed": last.Failed, "lost": last.Lost} {
		for _, key := range keys {
			if slices.Contains(t.Groups, name) {
				sets[name][key] = true
			}
		}
	}
	return sets, nil
}

// refusePartial is for commands whose result is kept, or acted on, as if it were the whole fleet.
func (a *app) refusePartial(cmd *cobra.Command) error {
	if a.flags.allowPartial {
		return fmt.Errorf("%s does not take --allow-partial", cmd.CommandPath())
	}
	return nil
}
