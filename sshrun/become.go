package sshrun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/errs"
)

// doas is the value of As.Become for hosts that have doas in place of sudo.
const doas = "doas"

func (as As) user() string { return cmp.Or(as.SudoUser, "root") }

func (as As) program() string { return cmp.Or(as.Become, "sudo") }

// Root returns the same settings for work that must run as root.
func (as As) Root() As {
	as.Sudo = true
	as.SudoUser = ""
	return as
}

// SwitchesUser reports whether as needs sudo or doas on this connection. It does not if it names the login user.
func (c *Conn) SwitchesUser(as As) bool { return as.Sudo && as.user() != c.client.User() }

// mayPrompt reports whether sudo or doas is allowed to ask for the password. doas can ask only on a terminal.
func (as As) mayPrompt() bool { return as.SudoPassword != "" && (as.Become != doas || as.TTY) }

// prompt returns text that sudo or doas prints each time that it asks for the password. It is not always the whole
// prompt, because sudo-rs adds its own words around it.
func (f *outputFilter) prompt() string {
	if f.as.Become == doas {
		return ") password: "
	}
	return "password-" + f.token
}

// becomeWords returns a wrapper that runs the words after it as another user. Once the user has been switched, the
// wrapper prints a marker, so that a failure of sudo can be told from a failure of the command. The marker holds the
// PID of the session's first process, which [process.kill] needs.
func (f *outputFilter) becomeWords() []string {
	if !f.as.Sudo {
		return nil
	}
	program := "sudo -n -H"
	switch {
	case f.as.Become == doas && f.as.mayPrompt():
		program = "doas"
	case f.as.Become == doas:
		program = "doas -n"
	case f.as.mayPrompt():
		// The empty quotes keep the prompt's text out of the command line. Otherwise a host that echoes the line would
		// seem to be prompting, and would be sent the password.
		program = `sudo -S -H -p password-""` + f.token
	}
	printPID := printMarker(f.token, "$0") + ` >&2; exec "$@"`
	args := []string{"-u", f.as.user(), "--", "sh", "-c", printPID}
	return []string{program, shellescape.QuoteCommand(args), "$$"}
}

// becomeError works out from the output of sudo or doas why it did not start the command.
// It returns nil if nothing suggests that sudo or doas was the cause.
func (f *outputFilter) becomeError(output string) error {
	lower := strings.ToLower(output)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	needsPassword := has("password is required", "authentication is required", "authentication required")
	switch {
	case isClosed(f.wrongPassword), f.passwordSent && has("authentication failed"):
		return fmt.Errorf("%w: the one given is wrong", f.withProgramName(ErrSudoPassword))
	case has("must have a tty"), needsPassword && f.as.SudoPassword != "":
		return f.withProgramName(ErrSudoTTY)
	case needsPassword:
		return f.withProgramName(ErrSudoPassword)
	case f.passwordSent, has(f.as.program(), "not allowed", "may not run", "i'm afraid i can't"):
		return fmt.Errorf("%w: %s", f.withProgramName(ErrSudo), cmp.Or(output, "it did not start the command"))
	}
	return nil
}

// withProgramName wraps an error such as [ErrSudo], so that its message says "doas" on a host that uses doas.
func (f *outputFilter) withProgramName(err error) error {
	return errs.Reword(err, "%s", strings.Replace(err.Error(), "sudo", f.as.program(), 1))
}

// IsSudoError reports whether sudo or doas refused to start a command.
func IsSudoError(err error) bool {
	return errors.Is(err, ErrSudo) || errors.Is(err, ErrSudoPassword) || errors.Is(err, ErrSudoTTY)
}
