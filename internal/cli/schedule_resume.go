package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/feature/schedule"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// jobCommand is the command in the journal of a scheduled rollout. It is hidden, and only "roster resume" runs it.
const jobCommand = "schedule job"

// jobRequest describes a job as it is now, so that the rest of a rollout is the same work even if the job is edited.
// The tick's own flags, such as --user, are kept with it.
func jobRequest(j *schedule.Job, tick *pflag.FlagSet, configDir string) json.RawMessage {
	exact := func(words []string) (kept []escape.Exact) {
		for _, word := range words {
			kept = append(kept, escape.Exact(word))
		}
		return kept
	}
	flags, args := j.Words()
	q := request{Command: jobCommand, Flags: exact(flags), Args: exact(args), Dir: escape.Exact(configDir)}
	q.addFlags(tick)
	encoded, _ := json.Marshal(q) // it is only text
	return encoded
}

func newScheduleResumeCommand(o scheduleOpener) *cobra.Command {
	var j schedule.Job
	cmd := &cobra.Command{Use: "job", Hidden: true, Args: cobra.MinimumNArgs(1)}
	r := newChangingRunner(o.opener, cmd)
	cmd.Flags().BoolVar(&j.Apply, "apply", false, "")
	cmd.Flags().BoolVar(&j.Durable, "durable", false, "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.resuming == nil {
			return errors.New(`to run a job now, use "roster schedule run JOB"`)
		}
		j.Name, j.Sudo = args[0], r.as.Sudo
		if j.Apply {
			j.Tasks = args[1:]
		} else {
			j.Command = strings.Join(args[1:], " ")
		}
		j.Flags = r.waves
		s, w, err := o.scheduler(cmd, nil)
		if err != nil {
			return err
		}
		bind := func(ctx context.Context, hosts []*roster.Host, rollout *fleet.Rollout) (fleet.Work, func(), error) {
			return s.Resume(ctx, &j, o.resuming.id, hosts, rollout)
		}
		return r.onTarget(cmd.Context(), w, job{bind: bind, what: j.String(), changes: true})
	}
	return cmd
}
