package fleet

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

// A Hop is one step on the way to a host: a jump host, or at last the host itself.
type Hop struct {
	Target *login.Target
	// Err is nil if the hop was reached.
	Err error
	// LoggedIn is not set for a hop whose login would push a key to the cloud.
	// Only its SSH server's greeting is waited for.
	LoggedIn bool
}

// Trace follows a host's route hop by hop, the nearest first, for as far as it leads. Every
// alternative jump host is tried. It changes nothing in a cloud: a tunnel is opened, and closed again.
func (f *Fleet) Trace(ctx context.Context, h *roster.Host) ([]Hop, error) {
	ctx, l, err := f.newLease(ctx)
	if err != nil {
		return nil, err
	}
	defer l.end()
	t, err := l.loaded(ctx, h)
	if err != nil {
		return nil, err
	}
	return l.trace(ctx, nil, t, true), nil
}

// trace adds the hops up to t, and t itself if one of its jump hosts can be passed.
func (l *lease) trace(ctx context.Context, hops []Hop, t *login.Target, last bool) []Hop {
	reached := *t
	reached.Jumps = nil
	for _, jump := range t.Jumps {
		hops = l.trace(ctx, hops, jump, false)
		if hop := hops[len(hops)-1]; hop.LoggedIn && hop.Target.Name == jump.Name {
			reached.Jumps = append(reached.Jumps, hop.Target)
		}
	}
	if len(t.Jumps) > 0 && len(reached.Jumps) == 0 {
		return hops
	}
	ctx, cancel := context.WithTimeout(ctx, 3*l.ConnectTimeout)
	defer cancel()
	if t.BeforeLogin != nil {
		return append(hops, Hop{Target: &reached, Err: l.awaitGreeting(ctx, &reached)})
	}
	remote := l.Acquire(&reached)
	defer remote.Disconnect()
	conn, err := remote.Conn(ctx)
	if err == nil && last { // a jump host need not run commands
		err = conn.Ping(ctx, sshrun.As{}, io.Discard)
	}
	return append(hops, Hop{&reached, err, err == nil})
}

func (l *lease) awaitGreeting(ctx context.Context, t *login.Target) error {
	stream, err := l.Connect(ctx, t)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	lines := bufio.NewScanner(io.LimitReader(stream, 64<<10))
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "SSH-") {
			return nil
		}
	}
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonConnect, Err: cmp.Or(ctx.Err(), lines.Err(), errors.New("no SSH server answered"))}
}
