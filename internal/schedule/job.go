// Package schedule keeps jobs for each host, and works out which are due.
//
// Jobs live in the config folder: in schedule.d/NAME/_schedule.yaml for one
// host, and under "schedules" for a target. Start times and results live in the
// state folder. There is no daemon: each call of [Scheduler.Run] is one tick.
package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// DefaultTimeout ends a job that sets no timeout of its own.
const DefaultTimeout = time.Hour

// A Job is a command or an apply, and when to run it. Durations are as written.
type Job struct {
	Name        string
	Cron, Every string
	Command     string
	Apply       bool
	Tasks       []string // to apply in place of those assigned
	Timeout     string
	Sudo        bool

	// A job belongs to the hosts of either a Folder or a Target.
	Folder, Target string

	next    func(time.Time) time.Time
	timeout time.Duration
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// Check reports a mistake in the job, and readies it for use.
func (j *Job) Check() (err error) {
	switch {
	case !jobName.MatchString(j.Name):
		return fmt.Errorf("the job name %q must be letters, digits, '.', '_' and '-'", j.Name)
	case (j.Cron == "") == (j.Every == ""):
		return errors.New("a job needs one of cron and every")
	case (j.Command == "") != j.Apply:
		return errors.New("a job needs one of a command and apply")
	}
	j.timeout = DefaultTimeout
	if j.Timeout != "" {
		j.timeout, err = units.Duration(j.Timeout)
		if err != nil {
			return fmt.Errorf("timeout: %w", err)
		}
	}
	if j.Every != "" {
		every, err := units.Duration(j.Every)
		if err != nil || every < time.Minute {
			return fmt.Errorf("every: %q must be a minute or more, such as 15m, 6h or 1d", j.Every)
		}
		// Cron starts a little earlier or later in each minute, which must not cost a whole one.
		j.next = func(t time.Time) time.Time { return t.Truncate(time.Minute).Add(every) }
		return nil
	}
	j.next, err = parseCron(j.Cron)
	return err
}

// sunday is the day of the week 7, alone or ending a range, which crontab allows and the library does not.
var sunday = regexp.MustCompile(`(^|,)(?:([0-6])-)?7(,|$)`)

func parseCron(spec string) (func(time.Time) time.Time, error) {
	if strings.Contains(spec, "TZ=") || strings.HasPrefix(spec, "@every") {
		return nil, fmt.Errorf("cron: %q is not supported; schedules are in UTC, and an interval is written as every", spec)
	}
	fields := strings.Fields(spec)
	if len(fields) == 5 {
		fields[4] = sunday.ReplaceAllStringFunc(fields[4], func(match string) string {
			if strings.Contains(match, "-") {
				return strings.Replace(match, "7", "6,0", 1)
			}
			return strings.Replace(match, "7", "0", 1)
		})
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("cron: %q: %w", spec, err)
	}
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("cron: %q never fires", spec)
	}
	return func(t time.Time) time.Time { return schedule.Next(t.UTC()) }, nil
}

// id tells jobs of one name apart. It is a key in stored records.
func (j *Job) id() string { return j.Folder + "/" + j.Name }

func decodeJob(dec *yamlfile.Decoder, d *roster.Data, extraKeys ...string) *Job {
	dec.Keys(d, append([]string{"cron", "every", "command", "apply", "timeout", "sudo"}, extraKeys...)...)
	j := &Job{
		Name: d.Key, Cron: dec.String(d.Get("cron")), Every: dec.String(d.Get("every")),
		Command: dec.String(d.Get("command")), Timeout: dec.String(d.Get("timeout")), Sudo: dec.Bool(d.Get("sudo")),
	}
	if apply := d.Get("apply"); apply != nil && apply.Kind == roster.List {
		j.Apply, j.Tasks = true, dec.Strings(apply)
	} else {
		j.Apply = dec.Bool(apply)
	}
	if err := j.Check(); err != nil {
		dec.Fail(d, "job %s: %w", d.Key, err)
	}
	return j
}
