package store

import (
	"cmp"
	"os"
	"os/user"
)

// A Caller is the person for whom a process works.
type Caller struct {
	// Actor owns the runs: "last", @failed and a plain resume refer to the actor's own.
	Actor string
	// User is the actor and, if that differs, the account that they use, as in "alice as root".
	User    string
	Machine string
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
	c.Machine, _ = os.Hostname() // it is only shown
	return c
}
