// Package schedule stores jobs for each host, and runs those that are due.
//
// Jobs are defined in the config folder: in schedule.d/NAME/_schedule.yaml for one host, and under "schedules" for a
// target. Start times and results are kept in the state folder.
//
// There is no daemon. Cron calls [Scheduler.Run] each minute, and each call is a tick with three steps:
//
//  1. Check whether any job may be due. This needs no cloud call, and most ticks end here (clocks.go).
//  2. List the fleet, and claim each job that is due on a host. To claim a job is to record its start while holding a
//     lock, so that no other tick starts it too (claim.go).
//  3. Run the claimed jobs in batches, and record the results (queue.go, batch.go).
package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/units"
	"github.com/cloudroster/roster/internal/engine/spec"
	"github.com/cloudroster/roster/roster"
)

// defaultTimeout applies to a job that sets no timeout.
const defaultTimeout = time.Hour

// A Job is a command, an apply or just a reboot, with its schedule. The exported fields hold text as the user wrote it.
type Job struct {
	Name            string
	Cron, Every     string
	Timezone, Splay string
	// Spec holds the work, which is a command or an apply, with its rollout, sudo and timeout.
	Spec spec.Spec

	// A job belongs to the hosts of either a Folder or a Target.
	Folder, Target string
	targetOrigin   roster.Origin

	// Check sets these fields from the text above.
	next           nextFunc
	timeout, splay time.Duration
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Check validates the job and parses its schedule. Call it before the job is used.
func (j *Job) Check() (err error) {
	if err := j.Spec.Rollout.Check(); err != nil {
		return err
	}
	hasBoth := j.command() != "" && j.applies()
	doesNothing := !j.hasWork() && !j.Spec.Rollout.Reboots()
	switch {
	case !jobName.MatchString(j.Name):
		return fmt.Errorf("the job name %q must be letters, digits, '.', '_' and '-'", j.Name)
	case hasBoth, doesNothing:
		return errors.New("a job needs one of a command and apply, or else a reboot")
	case j.durable() && j.command() == "":
		return errors.New("only a command can be durable")
	}
	j.timeout, err = parseDuration("timeout", j.Spec.Access.Options.Timeout, defaultTimeout)
	if err != nil {
		return err
	}
	j.splay, err = parseDuration("splay", j.Splay, 0)
	if err != nil {
		return err
	}
	j.next, err = parseTiming(j.Cron, j.Every, j.Timezone)
	return err
}

// parseDuration parses the value of a key, or returns fallback if the key is not set.
func parseDuration(key, text string, fallback time.Duration) (time.Duration, error) {
	if text == "" {
		return fallback, nil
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

// usesHostAs reports whether the job uses the host's own sudo_user and tty settings.
// A job has no --sudo-user or --tty of its own.
func (j *Job) usesHostAs() bool { return j.Spec.Sudo.Enabled || j.applies() }

// id distinguishes jobs that have the same name in different folders. It is a key in stored records.
func (j *Job) id() string { return jobID(j.Folder, j.Name) }

func jobID(folder, name string) string { return folder + "/" + name }

// folderOfID returns the folder in a job's id. A folder's name may contain a slash, but a job's name may not.
func folderOfID(id string) string { return id[:max(strings.LastIndex(id, "/"), 0)] }

func containsJob(jobs []*Job, name string) bool {
	return slices.ContainsFunc(jobs, func(j *Job) bool { return j.Name == name })
}

// runSpec returns the spec to store in the journal, so that a resumed rollout does the same work even if the job has
// been edited. The argument access holds the flags of "schedule run".
func (j *Job) runSpec(access spec.Access) spec.Spec {
	s := j.Spec
	s.Work.Job = j.Name
	s.Access = access
	s.Access.Options.Timeout = j.timeout.String()
	return s
}

// definition returns a canonical form of the job's name and spec. Jobs with equal definitions can share a rollout.
func (j *Job) definition() string {
	s := j.runSpec(spec.Access{})
	for _, setting := range spec.Settings {
		if d, isDuration := setting.Field(&s.Rollout).(*spec.Duration); isDuration && *d != "" {
			*d = spec.Duration(d.Value().String()) // 90 is the same as 1m30s
		}
	}
	encoded, _ := json.Marshal(s) // a spec can always be encoded
	return string(encoded)
}
