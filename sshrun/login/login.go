package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/internal/link"
)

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
	config, err := t.Algorithms.clientConfig(verifier.Algorithms(t.Algorithms.hostKeys()))
	if err != nil {
		return nil, err
	}
	l, err := open(ctx)
	if err != nil {
		return nil, err
	}
	auth := &authSequence{ctx: ctx, target: t, user: user, link: l, remaining: t.Credentials.current()}
	auth.outcome.unusable = auth.remaining.Unusable
	if !t.NeverAsk {
		auth.prompt = d.Prompt
		auth.turn = d.promptTurn
	}
	config.User = user
	config.AuthCallback = auth.next
	config.BannerCallback = auth.onBanner
	config.HostKeyCallback = checkKey(t, verifier)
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
			Env:            t.Env,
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
	if p, ok := l.Stream.(*proxyProgram); ok && !p.output.Ended.Load() {
		err := timeoutError{"through the proxy program, which said: " + cmp.Or(p.redactedOutput(), "nothing")}
		if p.proxy.PrintsPreamble && p.output.String() != "" { // it has said that its session began
			err.detail += "; sshd does not answer"
		}
		return &sshrun.Error{Status: sshrun.Unreachable, Reason: sshrun.ReasonGateway, Err: err}
	}
	if _, ok := l.Stream.(*tunnel); ok && !l.SawVersion() {
		return timeoutError{"through its tunnel, which is open, but sshd does not answer"}
	}
	if _, ok := l.Stream.(*tunnel); ok {
		return timeoutError{"through its tunnel"}
	}
	return timeoutError{}
}

// checkKey returns a host key callback that adds a status and a reason to the verifier's errors.
func checkKey(t *Target, verifier *hostkey.Verifier) ssh.HostKeyCallback {
	return func(name string, remote net.Addr, presented ssh.PublicKey) error {
		err := t.Algorithms.checkHostKey(presented)
		if err == nil {
			err = verifier.Check(name, remote, presented)
		}
		switch {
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
		return e // from a callback
	}
	if refusal, ok := errors.AsType[refusedError](err); ok {
		return refusal
	}
	cause := strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")
	tooManyTries := strings.Contains(strings.ToLower(cause), "too many authentication failures")
	if tooManyTries || auth.rejected && auth.outcome.notice == "" {
		auth.outcome.untried = auth.remaining
		return auth.outcome
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return mismatchError(t, mismatch)
	}
	if p, ok := l.Stream.(proxyStream); ok {
		if err := p.failure(); err != nil {
			return t.Proxy.unreachable(err)
		}
	}
	reason := disconnectReason.FindStringSubmatch(cause)
	if strings.HasPrefix(cause, "ssh: ") && reason == nil {
		return unreachable(sshrun.ReasonConnect, "%s: %s", t.hostPort(), cause) // it answered, but not in SSH
	}
	dropped := errors.New("the connection dropped before login")
	notice := auth.banner.String()
	if reason != nil {
		notice = strings.TrimSpace(notice + " " + reason[1])
	}
	if greeting := l.Preamble(); notice == "" && !isBusy.MatchString(greeting) {
		notice = greeting
	}
	if notice != "" {
		dropped = fmt.Errorf("%w, and %w: %.1000s", dropped, sshrun.ErrServerSaid, notice)
	}
	return unreachable(sshrun.ReasonConnect, "%s: %w", t.hostPort(), retryableError{dropped})
}

var (
	// disconnectReason matches the error for a server's last message, for which x/crypto/ssh exports no type.
	disconnectReason = regexp.MustCompile(`(?s)^ssh: disconnect, reason \d+: (.*)`)
	// isBusy matches what sshd says under MaxStartups and PerSourcePenalties, which Dial explains better.
	isBusy = regexp.MustCompile(`Exceeded MaxStartups|Not allowed at this time`)
)
