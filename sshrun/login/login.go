package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

// Credentials are what a login offers, in this order.
type Credentials struct {
	Keys     []Key
	Password string
	// Unusable describes keys that could not be offered, for the message of a refused login.
	Unusable []string
}

// A Key is a private key, and what to call it in messages.
type Key struct {
	ssh.Signer
	Label string
}

// A refusedLogin is one that the server turned down. Dial replaces it with an error that says what was tried.
type refusedLogin struct {
	// untried is what had not been offered when the server hung up after too many tries.
	untried Credentials
}

func (refusedLogin) Error() string { return "login refused" }

// login makes one attempt, on one connection.
func (d *Dialer) login(ctx context.Context, t *Target, user string, open opener, published *hostkey.Lookup) (*sshrun.Conn, error) {
	verifier, err := hostkey.NewVerifier(ctx, d.Pins, t.hostForKeys(), published)
	if err != nil {
		return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonHostKey, Err: err}
	}
	if !verifier.Pinned() && t.Trust.CheckAddress != nil {
		if err := t.Trust.CheckAddress(ctx); err != nil {
			return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAddress, Err: err}
		}
	}
	if t.BeforeLogin != nil {
		if err := t.BeforeLogin(ctx, user); err != nil {
			return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: err}
		}
	}
	l, err := open(ctx)
	if err != nil {
		return nil, err
	}
	offers := &offers{link: l, Credentials: t.Credentials}
	config := &ssh.ClientConfig{
		User:              user,
		AuthCallback:      offers.next,
		HostKeyCallback:   checkKey(t, verifier),
		HostKeyAlgorithms: verifier.Algorithms(),
	}
	// The handshake takes no context, and an agent waiting for a touch ignores a closed link.
	type outcome struct {
		client *ssh.Client
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		conn, channels, requests, err := ssh.NewClientConn(l, t.hostPort(), config)
		if err != nil {
			done <- outcome{err: err}
			return
		}
		done <- outcome{client: ssh.NewClient(conn, channels, requests)}
	}()
	select {
	case o := <-done:
		if o.err != nil {
			l.Close()
			return nil, handshakeError(t, l, offers, o.err)
		}
		keepAlive := cmp.Or(d.KeepAlive, 10*time.Second)
		return sshrun.NewConn(o.client, l, sshrun.ConnOptions{
			Raw:            t.Raw,
			ForwardAgent:   t.ForwardAgent,
			KeepAlive:      keepAlive,
			RequestTimeout: max(d.timeoutFor(t), 3*keepAlive),
			Redial:         func(ctx context.Context) (*sshrun.Conn, error) { return d.dialAs(ctx, t, user) },
		}), nil
	case <-ctx.Done():
		l.Close()
		if p, ok := l.Stream.(*program); ok && !p.greeted.Load() {
			return nil, &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: stall{"through the proxy program, which said: " + cmp.Or(p.words(), "nothing")}}
		}
		if _, ok := l.Stream.(*tunnel); ok {
			return nil, stall{"through its tunnel"}
		}
		return nil, stall{}
	}
}

// checkKey gives the verifier's errors their status.
func checkKey(t *Target, verifier *hostkey.Verifier) ssh.HostKeyCallback {
	return func(name string, remote net.Addr, shown ssh.PublicKey) error {
		switch err := verifier.Check(name, remote, shown); {
		case errors.Is(err, hostkey.ErrOtherType):
			return unreachable(sshrun.ReasonConnect, "%s: %w", t.hostPort(), dropped{err})
		case err != nil:
			return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonHostKey, Err: err}
		}
		return nil
	}
}

func handshakeError(t *Target, l *link.Link, offers *offers, err error) error {
	if e, ok := errors.AsType[*sshrun.Error](err); ok {
		return e // from the verifier
	}
	switch {
	case errors.As(err, new(refusedLogin)):
		return refusedLogin{}
	case offers.refused, strings.Contains(strings.ToLower(err.Error()), "too many authentication failures"):
		return refusedLogin{untried: offers.Credentials}
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return unreachable(sshrun.ReasonConnect, "%s: no common algorithm for %s", t.hostPort(), mismatch.What)
	}
	if p, ok := l.Stream.(proxied); ok {
		if err := p.failure(); err != nil {
			return t.Proxy.unreachable(err)
		}
	}
	cause := strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")
	if strings.HasPrefix(cause, "ssh: ") && !strings.HasPrefix(cause, "ssh: disconnect") {
		return unreachable(sshrun.ReasonConnect, "%s: %s", t.hostPort(), cause) // it answered, but not in SSH
	}
	return unreachable(sshrun.ReasonConnect, "%s: %w", t.hostPort(), dropped{errors.New("the connection dropped before login")})
}

// offers hands out credentials one at a time. Given several keys at once,
// x/crypto/ssh abandons the rest when one cannot sign.
type offers struct {
	Credentials
	link *link.Link
	// refused is set once the server, and not the network, has turned an offer down.
	refused bool
}

func (o *offers) next(auth *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if o.link.Broken() {
		return nil, errors.New("connection closed")
	}
	o.refused = len(auth.TriedMethods) > 1 // the first is always "none"
	allows := func(method string) bool { return slices.Contains(auth.AllowedMethods, method) }
	if len(o.Keys) > 0 && allows("publickey") {
		key := o.Keys[0]
		o.Keys = o.Keys[1:]
		return ssh.PublicKeys(key.Signer), nil
	}
	password := o.Password
	o.Password = ""
	switch {
	case password != "" && allows("password"):
		return ssh.Password(password), nil
	case password != "" && allows("keyboard-interactive"):
		return ssh.KeyboardInteractive(answerOnce(password)), nil
	}
	return nil, refusedLogin{}
}

// answerOnce gives the password to the first lone, hidden question, and to nothing after it.
func answerOnce(password string) ssh.KeyboardInteractiveChallenge {
	return func(_, _ string, questions []string, echo []bool) ([]string, error) {
		answers := make([]string, len(questions))
		if len(questions) == 1 && !echo[0] {
			answers[0] = password
			password = ""
		}
		return answers, nil
	}
}

// refusal says what was tried.
func (d *Dialer) refusal(ctx context.Context, t *Target, users []string, last refusedLogin) error {
	var tried []string
	keys := t.Credentials.Keys
	for _, key := range keys[:len(keys)-len(last.untried.Keys)] {
		tried = append(tried, key.Label)
	}
	if t.Credentials.Password != last.untried.Password {
		tried = append(tried, "a password")
	}
	offered := "tried " + strings.Join(tried, ", ")
	if len(tried) == 0 {
		offered = "there is no key or password to try"
	}
	if untried := len(last.untried.Keys); untried > 0 || last.untried.Password != "" {
		offered += fmt.Sprintf("; the server stopped after too many tries, with %d of %d keys still to offer; "+
			"name the right key in private_key, or in IdentityFile with IdentitiesOnly yes", untried, len(keys))
	}
	parts := append([]string{fmt.Sprintf("login as %s refused", strings.Join(users, ", ")), offered}, t.Credentials.Unusable...)
	if t.Advice != nil {
		ctx, cancel := context.WithTimeout(ctx, d.timeoutFor(t))
		defer cancel()
		if advice := t.Advice(ctx); advice != "" {
			parts = append(parts, advice)
		}
	}
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: turnedDown(strings.Join(parts, "; "))}
}

type turnedDown string

func (t turnedDown) Error() string { return string(t) }

func (turnedDown) Unwrap() error { return sshrun.ErrLoginRefused }
