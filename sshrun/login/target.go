// Package login turns a [Target] into a connection: it follows the route, checks the host key, and offers
// the user's keys.
//
// A [Dialer] shares one connection to each jump host (bastion). Its errors are of type [*sshrun.Error], and always mean that
// nothing was started on the host.
package login

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

// A Target is one host and how to log in to it. It must not change once in use.
type Target struct {
	Name    string
	Address string
	Port    int // zero is 22
	// Users are tried in order after a refused login, three at most.
	Users       []string
	Credentials Credentials
	Trust       hostkey.Trust
	Algorithms  Algorithms
	// NeverAsk keeps the server's questions from reaching [Dialer].Prompt.
	NeverAsk bool
	// Raw is set for a host that cannot run sh. Every [sshrun.Command] is then sent as typed.
	Raw bool
	// ConnectTimeout, if not zero, replaces the Dialer's.
	ConnectTimeout time.Duration

	// Jumps are alternative jump hosts: the first one that accepts a login is used. Targets that hold the same pointer
	// share one connection to the jump host.
	Jumps []*Target
	// ControlPath is where an ssh process that has logged in may listen. It is used only if the target is a jump host.
	ControlPath string
	// Proxy carries the connection if there are no Jumps.
	Proxy *Proxy

	// Pacer, if set, spaces out the attempts to reach the host. Targets may share one.
	Pacer Pacer

	// BeforeLogin, if set, runs just before each attempt to log in.
	BeforeLogin func(ctx context.Context, user string) error
	// AfterLogin, if set, is called with the user that logged in.
	AfterLogin func(user string)
	// ForwardAgent, if set, is the socket of an SSH agent that commands on the host may use.
	ForwardAgent string
	// Env holds NAME=VALUE pairs that each session asks the server to set.
	Env []string
	// Explain holds functions that may each add to the error of a failed login.
	Explain []func(ctx context.Context, err error) error
}

func (t *Target) port() int { return netname.Port(t.Port) }

func (t *Target) hostPort() string { return net.JoinHostPort(t.Address, strconv.Itoa(t.port())) }

// PinName returns the name under which the target's host key is pinned.
func (t *Target) PinName() string { return t.hostKeyInfo().PinName() }

func (t *Target) hostKeyInfo() hostkey.Host {
	return hostkey.Host{Address: t.Address, Port: t.port(), Trust: t.Trust}
}
