package schedule

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/fleet"
)

// Kind returns the [fleet.Kind] that resumes the rollout of a job. The job needs only what its spec says.
func Kind(o Options) fleet.Kind {
	return func(f *fleet.Fleet, p *fleet.Prepared) error {
		o.Fleet = f
		s, err := Open(o)
		j := &Job{Name: p.Spec.Work.Job, Spec: *p.Spec}
		p.Start = func(ctx context.Context, hosts []*roster.Host, x *fleet.Execution) (func(), error) {
			b, end, err := s.claimAgain(ctx, j, x.Resume.ID, hosts)
			if err == nil {
				b.bind(p, x)
			}
			return end, err
		}
		return err
	}
}

// claimAgain claims hosts for the rest of a job's rollout, whose journal has that id. Call end after the run.
func (s *Scheduler) claimAgain(ctx context.Context, j *Job, id string, hosts []*roster.Host) (_ *batch, end func(), err error) {
	b := s.newBatch(make([]start, len(hosts)))
	earlier := make([]*store.JobResult, len(hosts))
	err = s.withClocks(ctx, func(*clocks) error {
		for i, h := range hosts {
			earlier[i] = s.readLast(h, j)
			switch free, err := s.isFree(start{h, j, earlier[i]}); {
			case !free:
				return cmp.Or(err, fmt.Errorf("job %s is running", j.Name))
			case earlier[i].Run != id:
				return fmt.Errorf("job %s has run on %s since then", j.Name, h.Name)
			}
		}
		for i, h := range hosts {
			// The start keeps its time, so that all the job's hosts still fall due together.
			b.starts[i] = start{h, j, restarted(*earlier[i], earlier[i].Started, earlier[i].Postponed)}
			b.starts[i].last.Run = id
			if err := s.record(ctx, b.starts[i].last); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.release()
		return nil, nil, err
	}
	return b, func() {
		defer s.release()
		b.ended()
		if b.id == "" { // the run could not begin, so the earlier results still stand
			for i, h := range hosts {
				b.update(start{h, j, earlier[i]})
			}
		}
	}, nil
}
