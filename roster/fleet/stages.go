package fleet

import (
	"context"
	"time"

	"github.com/cloudroster/roster/sshrun"
)

// staged wraps work in the stages of a rollout. Each stage is itself Work, and calls the one inside it.
func staged(work Work, r Rollout) Work {
	if r.Timeout > 0 {
		work = withTimeout(work, r.Timeout)
	}
	if r.Health != nil {
		work = withHealth(work, *r.Health)
	}
	return withLogin(work)
}

// withLogin logs in first, so that the work is never called for a host that cannot
// be reached, and so that the login does not use up the work's time.
func withLogin(next Work) Work {
	return func(ctx context.Context, s *Session) error {
		if _, err := s.Conn(ctx); err != nil {
			return err
		}
		return next(ctx, s)
	}
}

func withTimeout(next Work, timeout time.Duration) Work {
	return func(ctx context.Context, s *Session) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return next(ctx, s)
	}
}

func withHealth(next Work, health sshrun.Health) Work {
	return func(ctx context.Context, s *Session) error {
		if err := next(ctx, s); err != nil {
			return err
		}
		check := health
		check.Command.As = s.As
		return check.Await(ctx, s.remote)
	}
}
