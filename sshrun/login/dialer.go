package login

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// maxUsers is how many user names are tried. It is small because tools such as fail2ban count refused logins, and would
// ban a bastion for everyone who uses it.
const maxUsers = 3

// A Dialer logs in to targets. It is safe for concurrent use, and must be closed.
type Dialer struct {
	// Pins stores host keys. It may be nil only if every target has the policy [hostkey.Off].
	Pins *hostkey.Pins
	// ConnectTimeout bounds the time from dial to login, for each hop. Zero is 15 s.
	ConnectTimeout time.Duration
	// KeepAlive is how often a silent host is probed. After three such
	// intervals of silence its connection is dropped. Zero is 10 s.
	KeepAlive time.Duration
	// Prompt asks the user a server's question, such as for a one-time code. It is nil if nobody can answer.
	Prompt func(question string) (string, error)

	once sync.Once
	// ctx is the context of the shared bastion connections, which outlive the dial that needed them.
	ctx    context.Context
	cancel context.CancelFunc
	// promptTurn lets one login at a time call Prompt.
	promptTurn chan struct{}

	// opening is held for reading while a stream is being opened, so that Close can wait for those streams.
	opening sync.RWMutex

	mu       sync.Mutex
	bastions map[*Target]*bastion
	links    map[*link.Link]bool // nil once the Dialer is closed
}

func (d *Dialer) init() {
	d.once.Do(func() {
		d.ctx, d.cancel = context.WithCancel(context.Background())
		d.promptTurn = make(chan struct{}, 1)
		d.bastions = map[*Target]*bastion{}
		d.links = map[*link.Link]bool{}
	})
}

// Close drops every connection and ends every proxy program.
func (d *Dialer) Close() {
	d.init()
	d.cancel()
	d.mu.Lock()
	links := d.links
	d.links = nil
	d.mu.Unlock()
	var closing sync.WaitGroup
	for l := range links {
		closing.Go(func() { _ = l.Close() })
	}
	closing.Wait()
	d.opening.Lock()
	defer d.opening.Unlock()
}

// Dial logs in to t. Its errors are of type [*sshrun.Error].
func (d *Dialer) Dial(ctx context.Context, t *Target) (*sshrun.Conn, error) {
	if len(t.Users) == 0 {
		return nil, unreachable(sshrun.ReasonAuth, "no user name is set")
	}
	return d.dial(ctx, t, t.Users[:min(len(t.Users), maxUsers)])
}

// Remote returns a handle on t, which logs in when it is first used, and again if its connection drops.
func (d *Dialer) Remote(t *Target) *sshrun.Remote {
	return sshrun.NewRemote(func(ctx context.Context, user string) (*sshrun.Conn, error) {
		if user == "" {
			return d.Dial(ctx, t)
		}
		return d.dial(ctx, t, []string{user})
	}, d.timeoutFor(t))
}

// dial logs in as one of the users, and explains a failure.
func (d *Dialer) dial(ctx context.Context, t *Target, users []string) (*sshrun.Conn, error) {
	conn, err := d.tryUsers(ctx, t, users)
	if err == nil || ctx.Err() != nil {
		return conn, err
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeoutFor(t))
	defer cancel()
	for _, explain := range t.Explain {
		err = explain(ctx, err)
	}
	return nil, err
}

// tryUsers tries each user in turn, until a login is not refused.
func (d *Dialer) tryUsers(ctx context.Context, t *Target, users []string) (*sshrun.Conn, error) {
	var last refusedError
	for i, user := range users {
		conn, err := d.dialAs(ctx, t, user)
		_, dropped := errors.AsType[retryableError](err)
		dropped = dropped && !errors.Is(err, sshrun.ErrServerSaid)
		refused := errors.As(err, &last)
		switch {
		case refused && last.knowsUser():
			return nil, last.describe([]string{user})
		case refused:
			continue
		case err == nil && t.AfterLogin != nil:
			t.AfterLogin(user)
		case dropped && i > 0:
			err = fmt.Errorf("%w, after the login as %s was refused; "+
				"sshd may be shutting this address out for a while (PerSourcePenalties)", err, strings.Join(users[:i], ", "))
		case dropped && sshrun.ResultOf(err).Reason == sshrun.ReasonConnect:
			err = fmt.Errorf("%w; sshd does that when it is busy (MaxStartups), "+
				"and for a while after failed logins (PerSourcePenalties)", err)
		}
		return conn, err
	}
	return nil, last.describe(users)
}

func (d *Dialer) dialAs(ctx context.Context, t *Target, user string) (*sshrun.Conn, error) {
	published := hostkey.NewLookup(ctx, t.Trust, d.timeoutFor(t))
	return withRetries(ctx, d, t, user, func(ctx context.Context, open opener) (*sshrun.Conn, error) {
		return d.login(ctx, t, user, open, published)
	})
}

// Connect follows t's route to its SSH port, and does not log in. If a
// proxy program fails, Read returns an error with what the program printed.
func (d *Dialer) Connect(ctx context.Context, t *Target) (sshrun.Stream, error) {
	attempt := func(ctx context.Context, open opener) (sshrun.Stream, error) { return open(ctx) }
	return withRetries(ctx, d, t, t.firstUser(), attempt)
}

// firstUser returns the first user, or "". It fills in a proxy command's %r for a connection that does not log in.
func (t *Target) firstUser() string {
	if len(t.Users) == 0 {
		return ""
	}
	return t.Users[0]
}
