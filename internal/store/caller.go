package store

import (
	"cmp"
	"os"
	"os/user"

	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/internal/store/record"
)

// A Caller is the person for whom a process works.
type Caller struct {
	// Actor owns the runs: "last", @failed and a plain resume refer to the actor's own.
	Actor string
	// User is the actor and, if that differs, the account that they use, as in "alice as root".
	User    string
	Machine string
	// isNamed is set if Actor is from ROSTER_ACTOR, and so means the same person on every machine.
	isNamed bool
}

// actorKey separates one caller's runs from another's. In a bucket, two people may both be "ubuntu".
func (s *Store) actorKey() string {
	if s.IsShared() && !s.Caller.isNamed {
		return record.Key(s.Caller.Actor, s.Caller.Machine)
	}
	return record.Key(s.Caller.Actor)
}

// Colleague returns whose run it is, if the state is shared and the run is not the caller's. Otherwise it returns "".
func (s *Store) Colleague(run journal.Summary) string {
	switch {
	case !s.IsShared():
		return ""
	case run.Actor != s.Caller.Actor:
		return cmp.Or(run.Actor, run.User, "someone else")
	case run.Machine != s.Caller.Machine && !s.Caller.isNamed:
		return run.Actor + " on " + cmp.Or(run.Machine, "another machine")
	}
	return ""
}

// currentCaller takes the actor from ROSTER_ACTOR, or else from SUDO_USER or the login name.
func currentCaller() Caller {
	account := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		account = u.Username
	}
	c := Caller{Actor: cmp.Or(os.Getenv("ROSTER_ACTOR"), os.Getenv("SUDO_USER"), account, "unknown")}
	c.User = c.Actor
	if c.Actor != account && account != "" {
		c.User += " as " + account
	}
	c.isNamed = os.Getenv("ROSTER_ACTOR") != ""
	c.Machine, _ = os.Hostname() // a caller can do without it
	return c
}
