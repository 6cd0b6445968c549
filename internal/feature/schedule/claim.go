package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/base/natural"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// A hostJob is one job on one host.
type hostJob struct {
	host *roster.Host
	job  *Job
	// last is the record of the job's latest run on the host. Once the job is claimed, that is the new run.
	last *store.JobResult
	// fired is the firing that the job was claimed for. It is zero for a job that is run by name.
	fired time.Time
}

func hostsOf(jobs []hostJob) []*roster.Host {
	hosts := make([]*roster.Host, len(jobs))
	for i, hj := range jobs {
		hosts[i] = hj.job.Spec.Access.On(hj.host)
	}
	return hosts
}

// anyDue starts the clock of each new job, and reports whether any job may be due.
func (s *Scheduler) anyDue(ctx context.Context) (due bool, err error) {
	err = s.withClocks(ctx, func(clocks *jobClocks) error {
		now := s.now()
		exists := map[string]bool{}
		otherClocks := sync.OnceValue(s.readOtherClocks)
		for _, j := range s.jobs.all() {
			exists[j.id()] = true
			if _, known := clocks.Jobs[j.id()]; !known {
				s.reportMoved(j, now, otherClocks())
			}
			clock := clocks.current(j, now)
			clock.Site = cmp.Or(clock.Site, s.store.Site())
			clocks.Jobs[j.id()] = clock
			if clock.hasFired(j, now) {
				due = true
			}
		}
		// Drop the clocks of removed jobs. A job that this process has not read may still exist: its file may be
		// broken, or another process may have just added it.
		maps.DeleteFunc(clocks.Jobs, func(id string, clock jobClock) bool {
			fileIsBroken := s.jobs.broken[folderOfID(id)] != nil
			justAdded := now.Sub(clock.Seen) <= time.Minute
			return !exists[id] && !fileIsBroken && !justAdded && clock.Site == s.store.Site()
		})
		return nil
	})
	return due, err
}

// claimed is the outcome of [Scheduler.claim].
type claimed struct {
	// started have their start recorded, and must be run.
	started []hostJob
	// busy are due, and are still running from an earlier start.
	busy []hostJob
	// missed are rollouts whose firing is too long ago. That is recorded as their result.
	missed []hostJob
}

// claim records the start of every job that is due on the fleet's hosts. If only is set, it claims the
// job of that name, whether or not it is due. A job that is still running is never claimed, and stays due.
func (s *Scheduler) claim(ctx context.Context, found *fleet.Found, only string) (c claimed, err error) {
	var refusals []error
	err = s.withClocks(ctx, func(clocks *jobClocks) error {
		if err := s.readClaims(); err != nil {
			return err
		}
		now := s.now().UTC()
		var jobs []*Job
		for _, j := range s.candidates(clocks, only, now) {
			if err := s.checkRunnable(found, j); err != nil {
				refusals = append(refusals, err)
			} else {
				jobs = append(jobs, j)
			}
		}
		running, stopped := s.hostsByJob(found.Hosts, jobs), s.hostsByJob(found.Stopped, jobs)
		if err := s.readLastResults(slices.Collect(maps.Values(running))...); err != nil {
			return err
		}
		inProgress := rolloutsInProgress(running)
		for _, j := range jobs {
			clock := clocks.Jobs[j.id()]
			hosts := running[j]
			if j.Limit.Given && len(hosts) > 0 {
				hosts = hosts[:min(max(j.Limit.Of(len(hosts)), 1), len(hosts))]
			}
			missingErr := j.checkRequired(found.Inventory)
			if only == "" {
				clock.Reported = s.reportUnreached(j, clock, now, hosts, stopped[j], missingErr)
			} else if missingErr != nil {
				refusals = append(refusals, fmt.Errorf("job %s does not run: %w", j.Name, missingErr))
			}
			if missingErr != nil {
				hosts = nil
			}
			clock.Since = c.add(hosts, clock, now, only != "", inProgress[j.Name])
			clocks.Jobs[j.id()] = clock
		}
		s.saveProgress(c.missed)
		c.started, err = s.recordStarts(ctx, inHostOrder(c.started))
		return err
	})
	if errors.Is(err, errLostLock) {
		c = claimed{}
	}
	return c, errors.Join(append(refusals, err)...)
}

// hostsByJob returns the hosts of each of the jobs.
func (s *Scheduler) hostsByJob(hosts []*roster.Host, jobs []*Job) map[*Job][]hostJob {
	byJob := make(map[*Job][]hostJob, len(jobs))
	for _, j := range jobs {
		byJob[j] = nil
	}
	for _, h := range hosts {
		for _, j := range s.jobs.forHost(h) {
			if list, wanted := byJob[j]; wanted {
				byJob[j] = append(list, hostJob{host: h, job: j})
			}
		}
	}
	return byJob
}

// rolloutsInProgress returns the names of the jobs that are running on some host, and whose hosts depend on one another.
// No host starts such a job again until it has ended, or twice as many hosts could be out of service.
func rolloutsInProgress(byJob map[*Job][]hostJob) map[string]bool {
	names := map[string]bool{}
	for j, hosts := range byJob {
		isRunning := func(hj hostJob) bool { return hj.last.Status == statusRunning }
		if j.Spec.Rollout.HostsDependOnEachOther() && slices.ContainsFunc(hosts, isRunning) {
			names[j.Name] = true
		}
	}
	return names
}

// add sorts the hosts of one job into started, busy and missed. It returns the new Since of the job's clock.
func (c *claimed) add(hosts []hostJob, clock jobClock, now time.Time, byName, inProgress bool) (since time.Time) {
	since = now
	for _, hj := range hosts {
		j := hj.job
		postponed := j.postponement(hj.host)
		due := clock.dueAt(hj, now)
		switch {
		case !byName && due.After(now):
		case inProgress || hj.last.Status == statusRunning:
			c.busy = append(c.busy, hj)
		case byName:
			hj.last = restarted(*hj.last, now, 0)
			c.started = append(c.started, hj)
		default:
			hj.fired = j.latestFiring(due.Add(-postponed), now.Add(-postponed)).Add(postponed)
			if j.disrupts() && now.Sub(hj.fired) > j.startWithin {
				unfinished := hj.last.Run // which can still be resumed
				hj.last = restarted(*hj.last, hj.fired.UTC(), postponed)
				hj.last.Run = unfinished
				hj.last.Status = sshrun.Skipped
				hj.last.Error = missedError(hj).Error()
				c.missed = append(c.missed, hj)
				break
			}
			hj.last = restarted(*hj.last, now, postponed)
			c.started = append(c.started, hj)
		}
		if from := clock.countsFrom(hj, now); from.Before(since) {
			since = from
		}
	}
	return since
}

func inHostOrder(jobs []hostJob) []hostJob {
	slices.SortFunc(jobs, func(a, b hostJob) int {
		return cmp.Or(natural.Compare(a.host.Name, b.host.Name), natural.Compare(a.job.Name, b.job.Name))
	})
	return jobs
}

// candidates returns the jobs that may be due on some host or, if only is set, the jobs of that name.
func (s *Scheduler) candidates(clocks *jobClocks, only string, now time.Time) []*Job {
	var jobs []*Job
	for _, j := range s.jobs.all() {
		wanted := j.Name == only
		if only == "" {
			clock, started := clocks.Jobs[j.id()]
			wanted = started && clock.hasFired(j, now)
		}
		if wanted {
			jobs = append(jobs, j)
		}
	}
	return jobs
}
