package fleet

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cloudroster/roster/internal/base/prompting"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Hop is one step on the route to a host: a jump host, or the host itself.
type Hop struct {
	Target *login.Target
	// Err is nil if the hop was reached.
	Err error
	// LoggedIn is set if the login succeeded. If a login would push a key to the cloud,
	// Trace does not attempt it, and only waits for the SSH server's greeting.
	LoggedIn bool
}

// Trace follows a host's route hop by hop, nearest first, as far as it can get. It tries every
// alternative jump host. It changes nothing in a cloud, except that it opens and closes any tunnel.
func (f *Fleet) Trace(ctx context.Context, h *roster.Host) ([]Hop, error) {
	ctx, op, err := f.beginOperation(ctx)
	if err != nil {
		return nil, err
	}
	defer op.end()
	t, err := op.targetWithKeys(ctx, h)
	if err != nil {
		return nil, err
	}
	return op.trace(ctx, nil, t, true), nil
}

// trace appends to hops the jump hosts of t, and then t itself, unless none of its jump hosts could be logged in to.
func (op *operation) trace(ctx context.Context, hops []Hop, t *login.Target, isDestination bool) []Hop {
	// reachable is t with only the jump hosts that work.
	reachable := *t
	reachable.Jumps = nil
	for _, jump := range t.Jumps {
		hops = op.trace(ctx, hops, jump, false)
		if hop := hops[len(hops)-1]; hop.LoggedIn && hop.Target.Name == jump.Name {
			reachable.Jumps = append(reachable.Jumps, hop.Target)
		}
	}
	if len(t.Jumps) > 0 && len(reachable.Jumps) == 0 {
		return hops
	}
	ctx, cancel := prompting.WithTimeout(ctx, 3*op.fleet.options.ConnectTimeout)
	defer cancel()
	if t.BeforeLogin != nil {
		return append(hops, Hop{Target: &reachable, Err: op.awaitGreeting(ctx, &reachable)})
	}
	remote := op.connector.Acquire(&reachable)
	defer remote.Disconnect()
	conn, err := remote.Conn(ctx)
	if err == nil && isDestination { // a jump host need not run commands
		err = conn.Ping(ctx, sshrun.As{}, io.Discard)
	}
	return append(hops, Hop{Target: &reachable, Err: err, LoggedIn: err == nil})
}

func (op *operation) awaitGreeting(ctx context.Context, t *login.Target) error {
	stream, err := op.connector.Connect(ctx, t)
	if err != nil {
		return err
	}
	defer stream.Close()
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	defer stop()
	lines := bufio.NewScanner(io.LimitReader(stream, 64<<10))
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "SSH-") {
			return nil
		}
	}
	err = cmp.Or(ctx.Err(), lines.Err(), errors.New("no SSH server answered"))
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonConnect, Err: err}
}
