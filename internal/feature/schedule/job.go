// Package schedule keeps jobs for each host, and works out which are due.
//
// Jobs live in the config folder: in schedule.d/NAME/_schedule.yaml for one
// host, and under "schedules" for a target. Start times and results live in the
// state folder. There is no daemon: each call of [Scheduler.Run] is one tick.
package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
)

// defaultTimeout ends a job that sets no timeout of its own.
const defaultTimeout = time.Hour

// A Job is a command, an apply or just a reboot, and when and how to run it. Durations are as written.
type Job struct {
	Name            string
	Cron, Every     string
	Timezone, Splay string
	// Spec holds the work, which is a command or an apply, with its rollout, sudo and timeout.
	Spec spec.Spec

	// A job belongs to the hosts of either a Folder or a Target.
	Folder, Target string
	targetOrigin   roster.Origin

	next           func(time.Time) time.Time
	timeout, splay time.Duration
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Check reports a mistake in the job, and readies it for use.
func (j *Job) Check() (err error) {
	if err := j.Spec.Rollout.Check(); err != nil {
		return err
	}
	switch {
	case !jobName.MatchString(j.Name):
		return fmt.Errorf("the job name %q must be letters, digits, '.', '_' and '-'", j.Name)
	case j.command() != "" && j.applies(), !j.hasWork() && !j.Spec.Rollout.Reboots():
		return errors.New("a job needs one of a command and apply, or else a reboot")
	case j.durable() && j.command() == "":
		return errors.New("only a command can be durable")
	}
	j.timeout, err = duration("timeout", j.Spec.Access.Options.Timeout, defaultTimeout)
	if err != nil {
		return err
	}
	j.splay, err = duration("splay", j.Splay, 0)
	if err != nil {
		return err
	}
	j.next, err = parseTiming(j.Cron, j.Every, j.Timezone)
	return err
}

func duration(key, text string, unset time.Duration) (time.Duration, error) {
	if text == "" {
		return unset, nil
	}
	d, err := units.Duration(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", key, err)
	}
	return d, nil
}

func (j *Job) hasWork() bool { return j.command() != "" || j.applies() }

func (j *Job) command() string { return j.Spec.Work.CommandOrZero().Line }
func (j *Job) durable() bool   { return j.Spec.Work.CommandOrZero().Durable }
func (j *Job) applies() bool   { return j.Spec.Work.Apply != nil }
func (j *Job) tasks() []string { return j.Spec.Work.ApplyOrZero().Tasks }

// isRollout reports whether the job needs a run of its own, with a journal.
func (j *Job) isRollout() bool { return j.Spec.Rollout != spec.Rollout{} || j.durable() }

// id tells jobs of one name apart. It is a key in stored records.
func (j *Job) id() string { return j.Folder + "/" + j.Name }

// runSpec returns what the journal keeps of the job, so that the rest of
// a rollout is the same work even if the job is edited. tick holds the flags of "schedule run".
func (j *Job) runSpec(tick spec.Access) spec.Spec {
	s := j.Spec
	s.Work.Job = j.Name
	s.Access = tick
	s.Access.Options.Timeout = j.timeout.String()
	return s
}

// definition is the same for jobs that can share a rollout.
func (j *Job) definition() string {
	s := j.runSpec(spec.Access{})
	for _, setting := range spec.Settings {
		if d, isDuration := setting.Of(&s.Rollout).(*spec.Duration); isDuration && *d != "" {
			*d = spec.Duration(d.Value().String()) // 90 is the same as 1m30s
		}
	}
	encoded, _ := json.Marshal(s) // it is only text
	return string(encoded)
}
