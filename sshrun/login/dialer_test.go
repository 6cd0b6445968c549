package login_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
	"github.com/cloudroster/roster/sshrun/login"
)

// checkDial checks the error of a dial. An empty reason means that the dial should have succeeded.
func checkDial(t *testing.T, err error, reason sshrun.Reason, message string) {
	t.Helper()
	if reason == "" {
		if err != nil {
			t.Errorf("got %v, want a login", err)
		}
		return
	}
	result := sshrun.ResultOf(err)
	if result.Status != sshrun.Unreachable || result.Reason != reason || !strings.Contains(err.Error(), message) {
		t.Errorf("got %+v, want the reason %q and the message %q", result, reason, message)
	}
}

// scriptProxy returns a proxy whose program is an sh script.
func scriptProxy(script string, env ...string) *login.Proxy {
	return &login.Proxy{Command: func(context.Context, string) (*exec.Cmd, error) {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Env = append(cmd.Environ(), env...)
		return cmd, nil
	}}
}

func TestDial(t *testing.T) {
	t.Parallel()
	wrongKey := login.Key{Signer: sandbox.NewKey().Signer, Label: "old key"}
	tests := []struct {
		name    string
		fault   sandbox.HostFault
		change  func(*login.Target)
		reason  sshrun.Reason
		message string
		dials   int64
	}{
		{name: "key", dials: 1},
		{name: "dropped connections are retried", fault: sandbox.DropTwice, dials: 3},
		{name: "closed port", fault: sandbox.Refuse, reason: sshrun.ReasonConnect, message: "connection refused"},
		{
			name: "password after a wrong key",
			change: func(target *login.Target) {
				target.Credentials = login.Credentials{Keys: []login.Key{wrongKey}, Password: "secret"}
			},
			dials: 1,
		},
		{
			name: "a refusal lists what was tried",
			change: func(target *login.Target) {
				target.Credentials = login.Credentials{
					Keys:     []login.Key{wrongKey},
					Password: "wrong",
					Unusable: []string{"new key is encrypted"},
				}
				target.Explain = append(target.Explain, func(_ context.Context, err error) error {
					return fmt.Errorf("%w; try ubuntu", err)
				})
			},
			reason:  sshrun.ReasonAuth,
			message: "login as u refused; tried old key, a password; new key is encrypted; try ubuntu",
			dials:   1,
		},
		{
			name:    "no credentials",
			change:  func(target *login.Target) { target.Credentials = login.Credentials{} },
			reason:  sshrun.ReasonAuth,
			message: "there is no key or password to try",
			dials:   1,
		},
		{
			name:    "no user",
			change:  func(target *login.Target) { target.Users = nil },
			reason:  sshrun.ReasonAuth,
			message: "no user name is set",
		},
		{
			name:    "unknown host key under Strict",
			change:  func(target *login.Target) { target.Trust.Policy = hostkey.Strict },
			reason:  sshrun.ReasonHostKey,
			message: "the host key is not known",
			dials:   1,
		},
		{
			name: "the address check runs before the dial",
			change: func(target *login.Target) {
				target.Trust.CheckAddress = func(context.Context) error { return errors.New("address was reused") }
			},
			reason:  sshrun.ReasonAddress,
			message: "address was reused",
		},
		{
			name: "a proxy program's error is shown without its secrets",
			change: func(target *login.Target) {
				target.Proxy = scriptProxy(`echo "bad $API_TOKEN" >&2; exit 7`, "API_TOKEN=abcdef123456")
			},
			reason:  sshrun.ReasonGateway,
			message: "the proxy program ended with exit status 7: bad (hidden)",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			host := &sandbox.Host{Name: "h", Password: "secret", Fault: test.fault}
			target := sshtest.Start(t, host)
			if test.change != nil {
				test.change(target)
			}
			_, err := sshtest.NewDialer(t).Dial(t.Context(), target)
			checkDial(t, err, test.reason, test.message)
			if got := host.Dials.Load(); got != test.dials {
				t.Errorf("the host saw %d dials, want %d", got, test.dials)
			}
		})
	}
}

func TestTargetsShareTheFirstBastionThatIsUp(t *testing.T) {
	t.Parallel()
	down := sshtest.Start(t, &sandbox.Host{Name: "down", Fault: sandbox.Refuse})
	bastion := &sandbox.Host{Name: "bastion"}
	up := sshtest.Start(t, bastion)
	dialer := sshtest.NewDialer(t)
	dial := func(host *sandbox.Host, bastions ...*login.Target) error {
		target := sshtest.Start(t, host)
		target.Jumps = bastions
		_, err := dialer.Dial(t.Context(), target)
		return err
	}

	checkDial(t, dial(&sandbox.Host{Name: "a"}, down), sshrun.ReasonGateway, "jump host down: ")
	checkDial(t, dial(&sandbox.Host{Name: "b"}, down, up), "", "")
	err := dial(&sandbox.Host{Name: "c", Fault: sandbox.Refuse}, up)
	checkDial(t, err, sshrun.ReasonConnect, "connection refused, from jump host bastion")
	if got := bastion.Logins.Load(); got != 1 {
		t.Errorf("the bastion saw %d logins, want 1", got)
	}

	dialer.DropJumps(func(target *login.Target) bool { return target == up })
	checkDial(t, dial(&sandbox.Host{Name: "d"}, up), "", "")
	if got := bastion.Logins.Load(); got != 2 {
		t.Errorf("after DropJumps, the bastion saw %d logins, want 2", got)
	}
}

func TestARefusedBastionIsRetriedOnlyAfterRefresh(t *testing.T) {
	t.Parallel()
	bastion := &sandbox.Host{Name: "bastion", Authorize: sandbox.NewKey().Accept()}
	target := sshtest.Start(t, &sandbox.Host{Name: "h"})
	target.Jumps = []*login.Target{sshtest.Start(t, bastion)}
	dialer := sshtest.NewDialer(t)
	expectDials := func(want int64) {
		t.Helper()
		_, err := dialer.Dial(t.Context(), target)
		checkDial(t, err, sshrun.ReasonGateway, "jump host bastion: login as u refused")
		if got := bastion.Dials.Load(); got != want {
			t.Errorf("the bastion saw %d dials, want %d", got, want)
		}
	}
	expectDials(1)
	expectDials(1)
	if err := dialer.Refresh(); err != nil {
		t.Fatal(err)
	}
	expectDials(2)
}

func TestATunnelHoldsItsSlotUntilItIsClosed(t *testing.T) {
	t.Parallel()
	target := sshtest.Start(t, &sandbox.Host{Name: "h"})
	errBusy := errors.New("the service is busy")
	attempts := 0
	target.Proxy = &login.Proxy{
		Slots:     make(chan struct{}, 1),
		Transient: func(err error) bool { return errors.Is(err, errBusy) },
		Dial: func(context.Context) (net.Conn, error) {
			attempts++
			if attempts == 1 {
				return nil, errBusy
			}
			return net.Dial("tcp", fmt.Sprint("127.0.0.1:", target.Port))
		},
	}
	conn, err := sshtest.NewDialer(t).Dial(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	if attempts != 2 || len(target.Proxy.Slots) != 1 {
		t.Errorf("%d slots are in use after %d attempts, want 1 after 2", len(target.Proxy.Slots), attempts)
	}
	conn.Close()
	if len(target.Proxy.Slots) != 0 {
		t.Error("the slot is still in use after Close")
	}
}

func TestAProxyProgramsPreamble(t *testing.T) {
	t.Parallel()
	tests := []struct {
		printsPreamble bool
		stream         string
	}{
		{printsPreamble: true, stream: "SSH-2.0-fake\n"},
		{printsPreamble: false, stream: "Starting session 42\nSSH-2.0-fake\n"},
	}
	for _, test := range tests {
		var printed string
		proxy := scriptProxy(`printf 'Starting session 42\nSSH-2.0-fake\n'`)
		proxy.PrintsPreamble = test.printsPreamble
		proxy.Ended = func(output string) { printed = output }
		stream, err := sshtest.NewDialer(t).Connect(t.Context(), &login.Target{Address: "127.0.0.1", Proxy: proxy})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(stream)
		stream.Close()
		if err != nil || string(got) != test.stream || printed != "Starting session 42\n" {
			t.Errorf("PrintsPreamble %t: read %q, %v, and Ended got %q", test.printsPreamble, got, err, printed)
		}
	}
}

func TestAcceptKeyReplacesThePinWithoutLoggingIn(t *testing.T) {
	t.Parallel()
	host := &sandbox.Host{Name: "h"}
	target := sshtest.Start(t, host)
	dialer := sshtest.NewDialer(t)
	if _, err := dialer.Pins.Add(t.Context(), target.PinName(), sandbox.NewKey().PublicKey()); err != nil {
		t.Fatal(err)
	}
	_, err := dialer.Dial(t.Context(), target)
	checkDial(t, err, sshrun.ReasonHostKey, "the host key has changed")

	for _, wantNew := range []bool{true, false} {
		if _, isNew, err := dialer.AcceptKey(t.Context(), target); err != nil || isNew != wantNew {
			t.Errorf("AcceptKey returned %t, %v; want %t", isNew, err, wantNew)
		}
	}
	if got := host.Logins.Load(); got != 0 {
		t.Errorf("the host saw %d logins, want none", got)
	}
	_, err = dialer.Dial(t.Context(), target)
	checkDial(t, err, "", "")
}
