package schedule

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
)

// This file reports the firings at which a job did not run. Each is reported once.

const firingLayout = "2006-01-02 15:04 MST"

func missedError(hj hostJob) error {
	j := hj.job
	return &sshrun.Error{Status: sshrun.Skipped,
		Err: fmt.Errorf("the firing at %s was missed by more than start_within (%s)",
			hj.fired.In(j.zone()).Format(firingLayout), cmp.Or(j.StartWithin, "1h"))}
}

// reportUnreached says if a job's latest firing reaches no host, or skips a stopped one. It returns that firing.
func (s *Scheduler) reportUnreached(
	j *Job, clock jobClock, now time.Time, running, stopped []hostJob, missingErr error,
) time.Time {
	firing := j.latestFiring(j.next(clock.Since), now).UTC()
	if firing.Equal(clock.Reported) {
		return firing
	}
	prefix := fmt.Sprintf("job %s did not run at %s", j.Name, firing.In(j.zone()).Format(firingLayout))
	names := target.Brief(roster.Names(hostsOf(stopped)))
	switch {
	case missingErr != nil:
		s.alert(fmt.Sprintf("%s: %v", prefix, missingErr))
	case len(stopped) > 0:
		s.alert(fmt.Sprintf("%s on %s, which is not running", prefix, names))
	case len(running) > 0:
	case j.Folder == "":
		s.alert(fmt.Sprintf("%s: no host runs it, with the target %q", prefix, j.Spec.Target))
	default:
		s.alert(fmt.Sprintf("%s on %s, which has left the fleet or no longer matches the job's target; "+
			"remove the job with: %s", prefix, j.Folder, s.command("schedule", "rm", j.Folder, j.Name)))
	}
	return firing
}

func (s *Scheduler) readOtherClocks() (all []*jobClocks) {
	for _, slot := range s.store.OtherClocks() {
		clocks := new(jobClocks)
		if found, _ := slot.Read(clocks); found {
			all = append(all, clocks)
		}
	}
	return all
}

// reportMoved is called for a job that has no clock. Records belong to the config's path, so the config may have been
// moved. It says so if the same job under another path has a firing that nobody took.
func (s *Scheduler) reportMoved(j *Job, now time.Time, others []*jobClocks) {
	var since time.Time
	for _, clocks := range others {
		clock, found := clocks.Jobs[j.id()]
		if found && cmp.Or(clock.Timing, j.timing()) == j.timing() && clock.Since.After(since) {
			since = clock.Since
		}
	}
	if firing := j.next(since); !since.IsZero() && !firing.After(now) {
		s.alert(fmt.Sprintf("job %s did not run at %s: its records belong to a config at another path, "+
			"so it counts from now",
			j.Name, j.latestFiring(firing, now).In(j.zone()).Format(firingLayout)))
	}
}
