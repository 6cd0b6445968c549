package schedule

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// A start is a job that this process has claimed on one host.
type start struct {
	host *roster.Host
	job  *Job
	last *store.JobResult
}

// anyDue starts the clock of each new job, and reports whether any may be due.
func (s *Scheduler) anyDue(ctx context.Context) (due bool, err error) {
	err = s.withClocks(ctx, func(c *clocks) error {
		now := s.Now()
		present := map[string]bool{}
		for _, j := range s.all() {
			present[j.id()] = true
			c.Jobs[j.id()] = c.current(j, now)
			due = due || !j.next(c.Jobs[j.id()].Since).After(now)
		}
		// Drop the clocks of removed jobs, but not recent ones: another process may have just added that job.
		maps.DeleteFunc(c.Jobs, func(id string, k clock) bool {
			folder := id[:max(strings.LastIndex(id, "/"), 0)]
			return !present[id] && s.broken[folder] == nil && now.Sub(k.Seen) > time.Minute
		})
		return nil
	})
	return due, err
}

// claim records the start of every job that is due on the fleet's hosts, and
// returns them. If only is set, it claims that job, due or not. A job that is
// still running is never claimed: it is returned as busy, and stays due.
func (s *Scheduler) claim(ctx context.Context, found *fleet.Found, only string) (starts, busy []start, err error) {
	var refusals []error
	err = s.withClocks(ctx, func(c *clocks) error {
		now := s.Now().UTC()
		oldest := map[*Job]time.Time{}
		for _, j := range s.all() {
			if k, seen := c.Jobs[j.id()]; j.Name == only || only == "" && seen && !j.next(k.Since).After(now) {
				if err := s.checkRunnable(found, j); err != nil {
					refusals = append(refusals, err)
					continue
				}
				oldest[j] = now
			}
		}
		for _, h := range found.Hosts {
			for _, j := range s.jobsOf(h) {
				if _, considered := oldest[j]; !considered {
					continue
				}
				due := start{h, j, s.readLast(h, j)}
				k := c.Jobs[j.id()]
				if only != "" || !k.due(j, h, due.last, now).After(now) {
					claimed, err := s.tryStart(ctx, &due, now, only == "")
					if err != nil {
						return err
					}
					if claimed {
						starts = append(starts, due)
					} else {
						busy = append(busy, due)
					}
				}
				since := k.since(j, due.last, now)
				if since.Before(oldest[j]) {
					oldest[j] = since
				}
			}
		}
		for j, since := range oldest {
			k := c.Jobs[j.id()]
			k.Since = since
			c.Jobs[j.id()] = k
		}
		return nil
	})
	return starts, busy, errors.Join(append(refusals, err)...)
}
