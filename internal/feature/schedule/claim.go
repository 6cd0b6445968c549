package schedule

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A hostJob is one job on one host.
type hostJob struct {
	host *roster.Host
	job  *Job
	// last is the record of the job's latest run on the host. Once the job is claimed, that is the new run.
	last *store.JobResult
}

func hostsOf(jobs []hostJob) []*roster.Host {
	hosts := make([]*roster.Host, len(jobs))
	for i, hj := range jobs {
		hosts[i] = hj.host
	}
	return hosts
}

// anyDue starts the clock of each new job, and reports whether any job may be due.
func (s *Scheduler) anyDue(ctx context.Context) (due bool, err error) {
	err = s.withClocks(ctx, func(clocks *jobClocks) error {
		now := s.Now()
		exists := map[string]bool{}
		for _, j := range s.jobs.all() {
			exists[j.id()] = true
			clock := clocks.current(j, now)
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
			return !exists[id] && !fileIsBroken && !justAdded
		})
		return nil
	})
	return due, err
}

// claim records the start of every job that is due on the fleet's hosts, and returns those jobs. If only is set, it
// claims the job of that name, whether or not it is due. A job that is still running is never claimed: it is returned
// in busy, and stays due.
func (s *Scheduler) claim(ctx context.Context, found *fleet.Found, only string) (claimed, busy []hostJob, err error) {
	byName := only != ""
	var refusals []error
	err = s.withClocks(ctx, func(clocks *jobClocks) error {
		now := s.Now().UTC()
		// oldestStart has an entry for each job that may be claimed. It becomes the Since of the job's clock.
		oldestStart := map[*Job]time.Time{}
		for _, j := range s.candidates(clocks, only, now) {
			if err := s.checkRunnable(found, j); err != nil {
				refusals = append(refusals, err)
				continue
			}
			oldestStart[j] = now
		}
		for _, h := range found.Hosts {
			for _, j := range s.jobs.forHost(h) {
				if _, isCandidate := oldestStart[j]; !isCandidate {
					continue
				}
				hj := hostJob{host: h, job: j, last: s.lastResult(h, j)}
				clock := clocks.Jobs[j.id()]
				if byName || !clock.dueAt(hj, now).After(now) {
					started, err := s.tryStart(ctx, &hj, now, !byName)
					switch {
					case err != nil:
						return err
					case started:
						claimed = append(claimed, hj)
					default:
						busy = append(busy, hj)
					}
				}
				if since := clock.countsFrom(hj, now); since.Before(oldestStart[j]) {
					oldestStart[j] = since
				}
			}
		}
		for j, since := range oldestStart {
			clock := clocks.Jobs[j.id()]
			clock.Since = since
			clocks.Jobs[j.id()] = clock
		}
		return nil
	})
	return claimed, busy, errors.Join(append(refusals, err)...)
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
