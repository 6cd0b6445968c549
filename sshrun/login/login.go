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

func (c Credentials) isEmpty() bool { return len(c.Keys) == 0 && c.Password == "" }

// A Key is a private key, and what to call it in messages.
type Key struct {
	ssh.Signer
	Label string
}

// A refusedError means that the server refused a login. Dial replaces it with an error that says what was tried.
type refusedError struct {
	// untried is what had not been offered when the server hung up after too many tries.
	untried Credentials
}

func (refusedError) Error() string { return "login refused" }

// login makes one attempt, on one connection.
func (d *Dialer) login(
	ctx context.Context, t *Target, user string, open opener, published *hostkey.Lookup,
) (*sshrun.Conn, error) {
	verifier, err := hostkey.NewVerifier(ctx, d.Pins, t.hostKeyInfo(), published)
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
	auth := &authSequence{link: l, remaining: t.Credentials}
	config := &ssh.ClientConfig{
		User:              user,
		AuthCallback:      auth.next,
		HostKeyCallback:   checkKey(t, verifier),
		HostKeyAlgorithms: verifier.Algorithms(),
	}
	// Run the handshake in a goroutine. It takes no context, and closing the link does not interrupt an agent that is
	// waiting for a hardware key to be touched.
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
			return nil, handshakeError(t, l, auth, o.err)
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
		return nil, handshakeTimeout(l)
	}
}

// handshakeTimeout returns the error for a handshake that did not finish in time, and names any proxy in the way.
func handshakeTimeout(l *link.Link) error {
	if p, ok := l.Stream.(*proxyProgram); ok && !p.sawBanner.Load() {
		err := timeoutError{"through the proxy program, which said: " + cmp.Or(p.redactedOutput(), "nothing")}
		return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err}
	}
	if _, ok := l.Stream.(*tunnel); ok {
		return timeoutError{"through its tunnel"}
	}
	return timeoutError{}
}

// checkKey returns a host key callback that adds a status and a reason to the verifier's errors.
func checkKey(t *Target, verifier *hostkey.Verifier) ssh.HostKeyCallback {
	return func(name string, remote net.Addr, presented ssh.PublicKey) error {
		switch err := verifier.Check(name, remote, presented); {
		case errors.Is(err, hostkey.ErrOtherType):
			return unreachable(sshrun.ReasonConnect, "%s: %w", t.hostPort(), retryableError{err})
		case err != nil:
			return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonHostKey, Err: err}
		}
		return nil
	}
}

// handshakeError classifies an error from the SSH handshake.
func handshakeError(t *Target, l *link.Link, auth *authSequence, err error) error {
	if e, ok := errors.AsType[*sshrun.Error](err); ok {
		return e // from the verifier
	}
	switch {
	case errors.As(err, new(refusedError)):
		return refusedError{}
	case auth.refused, strings.Contains(strings.ToLower(err.Error()), "too many authentication failures"):
		return refusedError{untried: auth.remaining}
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return unreachable(sshrun.ReasonConnect, "%s: no common algorithm for %s", t.hostPort(), mismatch.What)
	}
	if p, ok := l.Stream.(proxyStream); ok {
		if err := p.failure(); err != nil {
			return t.Proxy.unreachable(err)
		}
	}
	cause := strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")
	if strings.HasPrefix(cause, "ssh: ") && !strings.HasPrefix(cause, "ssh: disconnect") {
		return unreachable(sshrun.ReasonConnect, "%s: %s", t.hostPort(), cause) // it answered, but not in SSH
	}
	dropped := retryableError{errors.New("the connection dropped before login")}
	return unreachable(sshrun.ReasonConnect, "%s: %w", t.hostPort(), dropped)
}

// An authSequence offers credentials to the server one at a time. If x/crypto/ssh is given several keys at once,
// it abandons the rest when one of them cannot sign.
type authSequence struct {
	remaining Credentials
	link      *link.Link
	// refused is set once the server has rejected a credential, as opposed to the connection failing.
	refused bool
}

func (a *authSequence) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.link.Broken() {
		return nil, errors.New("connection closed")
	}
	a.refused = len(state.TriedMethods) > 1 // the first is always "none"
	allows := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }
	if len(a.remaining.Keys) > 0 && allows("publickey") {
		key := a.remaining.Keys[0]
		a.remaining.Keys = a.remaining.Keys[1:]
		return ssh.PublicKeys(key.Signer), nil
	}
	password := a.remaining.Password
	a.remaining.Password = ""
	switch {
	case password != "" && allows("password"):
		return ssh.Password(password), nil
	case password != "" && allows("keyboard-interactive"):
		return ssh.KeyboardInteractive(answerOnce(password)), nil
	}
	return nil, refusedError{}
}

// answerOnce sends the password in reply to the first challenge that is a single hidden question. Every other question
// gets an empty answer.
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

// describeRefusal returns the error for a refused login. Its message lists the users and credentials that were tried.
func (d *Dialer) describeRefusal(ctx context.Context, t *Target, users []string, last refusedError) error {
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
	if !last.untried.isEmpty() {
		offered += fmt.Sprintf("; the server stopped after too many tries, with %d of %d keys still to offer; "+
			"name the right key in private_key, or in IdentityFile with IdentitiesOnly yes",
			len(last.untried.Keys), len(keys))
	}
	parts := []string{fmt.Sprintf("login as %s refused", strings.Join(users, ", ")), offered}
	parts = append(parts, t.Credentials.Unusable...)
	if t.Advice != nil {
		ctx, cancel := context.WithTimeout(ctx, d.timeoutFor(t))
		defer cancel()
		if advice := t.Advice(ctx); advice != "" {
			parts = append(parts, advice)
		}
	}
	err := refusalMessage(strings.Join(parts, "; "))
	return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonAuth, Err: err}
}

// A refusalMessage is an [sshrun.ErrLoginRefused] with a more detailed message.
type refusalMessage string

func (m refusalMessage) Error() string { return string(m) }

func (refusalMessage) Unwrap() error { return sshrun.ErrLoginRefused }
