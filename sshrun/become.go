package sshrun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// doas is the value of As.Become for hosts that have doas in place of sudo.
const doas = "doas"

func (as As) user() string { return cmp.Or(as.SudoUser, "root") }

func (as As) program() string { return cmp.Or(as.Become, "sudo") }

// SwitchesUser reports whether work as as needs sudo or doas on this connection.
func (c *Conn) SwitchesUser(as As) bool { return as.Sudo && as.user() != c.client.User() }

// mayPrompt reports whether the program is allowed to ask for the password. doas asks only on a terminal.
func (as As) mayPrompt() bool { return as.SudoPassword != "" && (as.Become != doas || as.TTY) }

// prompt is text that the program prints each time that it asks. sudo-rs adds words of its own around it.
func (g *gate) prompt() string {
	if g.as.Become == doas {
		return ") password: "
	}
	return "password-" + g.token
}

// becomeWords run the words that follow them as another user. They first print a marker, which tells
// the program's failures from the work's. It carries the id of the session's first process, for stop.
func (g *gate) becomeWords() []string {
	if !g.as.Sudo {
		return nil
	}
	program := "sudo -n -H"
	switch {
	case g.as.Become == doas && g.as.mayPrompt():
		program = "doas"
	case g.as.Become == doas:
		program = "doas -n"
	case g.as.mayPrompt():
		// The empty quotes keep the prompt out of the line, so that a host that repeats
		// the line is not told the password.
		program = `sudo -S -H -p password-""` + g.token
	}
	announce := printMarker(g.token, "$0") + ` >&2; exec "$@"`
	return []string{program, shellescape.QuoteCommand([]string{"-u", g.as.user(), "--", "sh", "-c", announce}), "$$"}
}

// becomeError says why the program did not start the work, from what it said.
// It is nil if the program had no part in that.
func (g *gate) becomeError(said string) error {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(said), phrase) })
	}
	switch needsPassword := has("password is required", "authentication is required", "authentication required"); {
	case closed(g.wrongPassword), g.asked && has("authentication failed"):
		return fmt.Errorf("%w: the one given is wrong", g.named(ErrSudoPassword))
	case has("must have a tty"), needsPassword && g.as.SudoPassword != "":
		return g.named(ErrSudoTTY)
	case needsPassword:
		return g.named(ErrSudoPassword)
	case g.asked, has(g.as.program(), "not allowed", "may not run", "i'm afraid i can't"):
		return fmt.Errorf("%w: %s", g.named(ErrSudo), cmp.Or(said, "it did not start the command"))
	}
	return nil
}

// named returns one of the errors about sudo, under the name of the program in use.
func (g *gate) named(err error) error {
	return reworded{strings.Replace(err.Error(), "sudo", g.as.program(), 1), err}
}

type reworded struct {
	message string
	cause   error
}

func (e reworded) Error() string { return e.message }

func (e reworded) Unwrap() error { return e.cause }
