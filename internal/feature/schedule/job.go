// Package schedule keeps jobs for each host, and works out which are due.
//
// Jobs live in the config folder: in schedule.d/NAME/_schedule.yaml for one
// host, and under "schedules" for a target. Start times and results live in the
// state folder. There is no daemon: each call of [Scheduler.Run] is one tick.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/cli/rolloutflags"
	"github.com/cloudroster/roster/roster"
)

// DefaultTimeout ends a job that sets no timeout of its own.
const DefaultTimeout = time.Hour

// A Job is a command, an apply or just a reboot, and when and how to run it. Durations are as written.
type Job struct {
	Name            string
	Cron, Every     string
	Timezone, Splay string
	Command         string
	Apply           bool
	Tasks           []string // to apply in place of those assigned
	Timeout         string
	Sudo, Durable   bool
	// Rollout holds the values of the keys that are flags of a rollout, such as max_fail for --max-fail.
	Rollout map[string]string
	// Flags are what Check makes of those.
	Flags rolloutflags.Flags

	// A job belongs to the hosts of either a Folder or a Target.
	Folder, Target string
	targetOrigin   roster.Origin

	next           func(time.Time) time.Time
	timeout, splay time.Duration
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Check reports a mistake in the job, and readies it for use.
func (j *Job) Check() (err error) {
	if err := j.readRollout(); err != nil {
		return err
	}
	switch {
	case !jobName.MatchString(j.Name):
		return fmt.Errorf("the job name %q must be letters, digits, '.', '_' and '-'", j.Name)
	case j.Command != "" && j.Apply, !j.hasWork() && !j.Flags.Reboots():
		return errors.New("a job needs one of a command and apply, or else a reboot")
	case j.Durable && j.Command == "":
		return errors.New("only a command can be durable")
	}
	j.timeout, err = duration("timeout", j.Timeout, DefaultTimeout)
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

func (j *Job) hasWork() bool { return j.Command != "" || j.Apply }

// isRollout reports whether the job needs a run of its own, with a journal.
func (j *Job) isRollout() bool { return j.Flags != rolloutflags.Flags{} || j.Durable }

// id tells jobs of one name apart. It is a key in stored records.
func (j *Job) id() string { return j.Folder + "/" + j.Name }

func (j *Job) String() string { return "job " + j.Name + ": " + j.Work() }

// Work describes what the job does.
func (j *Job) Work() string {
	if j.Apply {
		return strings.Join(append([]string{"apply"}, j.Tasks...), " ")
	}
	return cmp.Or(j.Command, "(only a reboot)")
}
