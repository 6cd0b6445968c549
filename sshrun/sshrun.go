// Package sshrun logs in to hosts over SSH, runs commands and copies files. It
// knows nothing of clouds or configs; for those, start at package roster/fleet.
//
// Describe each host as a [Target]. A [Dialer] turns a target into a [Conn],
// checking its host key against [Pins] and sharing one connection to each jump
// host. A [Remote] holds a host's connection, replaces it if it drops, and
// gives each job that uses it exactly one [Result].
//
// Three rules hold throughout. Every wait ends with its context. A command that
// may have started is never started again. Success needs an exit status from
// the host: without one the result is [Lost].
//
// Work uses one session at a time where the server has room for no more, and fits any login shell: see [Command].
package sshrun

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"
)

// A Target is one host and the way to log in to it. It must not change once in use.
type Target struct {
	Name    string
	Address string
	Port    int // zero is 22
	// Users are tried in order after a refused login, three at most.
	Users       []string
	Credentials Credentials
	Trust       Trust
	// Raw is set for a host that cannot run sh. Every [Command] is then sent as typed.
	Raw bool
	// ConnectTimeout, if not zero, replaces the Dialer's.
	ConnectTimeout time.Duration

	// Jumps are alternative jump hosts: the first that can be logged in to is
	// used. Targets that hold the same pointer share one connection to it.
	Jumps []*Target
	// Proxy carries the connection if there are no Jumps.
	Proxy *Proxy

	// Pacer, if set, spaces out the attempts to reach the host. Targets may share one.
	Pacer Pacer

	// BeforeLogin, if set, runs just before each attempt to log in.
	BeforeLogin func(ctx context.Context, user string) error
	// AfterLogin, if set, is told which user was let in.
	AfterLogin func(user string)
	// ForwardAgent, if set, is the socket of an SSH agent that commands on the host may use.
	ForwardAgent string
	// Advice, if set, returns a sentence to add to a refused login, or "".
	Advice func(ctx context.Context) string
}

func (t *Target) port() int { return cmp.Or(t.Port, 22) }

func (t *Target) hostPort() string { return net.JoinHostPort(t.Address, strconv.Itoa(t.port())) }
