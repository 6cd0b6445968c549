package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/target"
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
