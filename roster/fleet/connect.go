package fleet

import (
	"context"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// Connect follows a host's route to its SSH port, and does not log in there: it is
// for carrying another SSH client. If the host cannot be reached, the error is an [*sshrun.Error].
func (f *Fleet) Connect(ctx context.Context, h *roster.Host) (sshrun.Stream, error) {
	ctx, l, err := f.newLease(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := l.connect(ctx, h)
	if err != nil {
		l.end()
		return nil, err
	}
	return leasedStream{stream, l}, nil
}

func (l *lease) connect(ctx context.Context, h *roster.Host) (sshrun.Stream, error) {
	if h.Route.Tunnel != "" { // the host may not have come from a listing
		if err := l.fleet.clouds.Open(ctx); err != nil {
			return nil, ofKind(ErrConfig, err)
		}
	}
	t, err := l.targetOf(ctx, h)
	if err != nil {
		return nil, err
	}
	if err := l.LoadKeys(t.Jumps); err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	return l.Connect(ctx, t)
}

type leasedStream struct {
	sshrun.Stream
	lease *lease
}

func (s leasedStream) Close() error {
	defer s.lease.end()
	return s.Stream.Close()
}

// Credentials loads what a login to a host would offer. It dials nothing.
func (f *Fleet) Credentials(ctx context.Context, h *roster.Host) (login.Credentials, error) {
	ctx, l, err := f.newLease(ctx)
	if err != nil {
		return login.Credentials{}, err
	}
	defer l.end()
	t, err := l.loaded(ctx, h)
	if err != nil {
		return login.Credentials{}, err
	}
	return t.Credentials, nil
}

// loaded returns a host's target, with its keys and those of its jump hosts.
func (l *lease) loaded(ctx context.Context, h *roster.Host) (*login.Target, error) {
	t, err := l.targetOf(ctx, h)
	if err != nil {
		return nil, err
	}
	return t, ofKind(ErrConfig, l.LoadKeys([]*login.Target{t}))
}

func (l *lease) targetOf(ctx context.Context, h *roster.Host) (*login.Target, error) {
	logins, err := l.Plan(ctx, []*roster.Host{h})
	if err != nil {
		return nil, ofKind(ErrConfig, err)
	}
	return logins[0].Target, logins[0].Err
}
