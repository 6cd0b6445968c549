package fleet

import (
	"context"

	"github.com/cloudroster/roster/internal/base/errs"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// Connect follows a host's route to its SSH port, and does not log in there. The stream is meant for another SSH
// client, as in a ProxyCommand. If the host cannot be reached, the error is an [*sshrun.Error].
func (f *Fleet) Connect(ctx context.Context, h *roster.Host) (sshrun.Stream, error) {
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := op.connect(ctx, h)
	if err != nil {
		op.end()
		return nil, err
	}
	return operationStream{Stream: stream, op: op}, nil
}

func (op *operation) connect(ctx context.Context, h *roster.Host) (sshrun.Stream, error) {
	// A tunnel needs the host's provider, which is not open yet if the host did not come from a listing.
	if h.Route.Tunnel != "" {
		if err := op.fleet.clouds.Open(ctx); err != nil {
			return nil, errs.OfKind(ErrConfig, err)
		}
	}
	t, err := op.planTarget(ctx, h)
	if err != nil {
		return nil, err
	}
	if err := op.connector.LoadKeys(t.Jumps); err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	return op.connector.Connect(ctx, t)
}

// An operationStream ends its operation when it is closed.
type operationStream struct {
	sshrun.Stream
	op *operation
}

func (s operationStream) Close() error {
	defer s.op.end()
	return s.Stream.Close()
}

// Credentials loads the keys and password that a login to a host would offer. It dials nothing.
func (f *Fleet) Credentials(ctx context.Context, h *roster.Host) (login.Credentials, error) {
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return login.Credentials{}, err
	}
	defer op.end()
	t, err := op.targetWithKeys(ctx, h)
	if err != nil {
		return login.Credentials{}, err
	}
	return t.Credentials, nil
}

// targetWithKeys returns a host's login target, after loading its keys and the keys of its jump hosts.
func (op *operation) targetWithKeys(ctx context.Context, h *roster.Host) (*login.Target, error) {
	t, err := op.planTarget(ctx, h)
	if err != nil {
		return nil, err
	}
	return t, errs.OfKind(ErrConfig, op.connector.LoadKeys([]*login.Target{t}))
}

func (op *operation) planTarget(ctx context.Context, h *roster.Host) (*login.Target, error) {
	logins, err := op.connector.Plan(ctx, []*roster.Host{h})
	if err != nil {
		return nil, errs.OfKind(ErrConfig, err)
	}
	return logins[0].Target, logins[0].Err
}
