package sshrun

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// This file is the only place where a Command is turned into the line that is sent to a host.
//
// sshd passes the line to the user's login shell, which may be sh, bash, zsh, tcsh or fish, and whose startup files may
// print anything first. A server with a forced command may not run the line at all, and still exit with status 0. So a
// wrapped command uses only syntax that means the same in all of these shells, and prints a start marker just before
// the user's command. An outputFilter waits for the start marker.

// wrap returns the wrapped command: a line that prints the markers that f waits for, and then runs cmd.
func (cmd Command) wrap(f *outputFilter, dropbear bool) string {
	// Each wrapper ends by running the words that follow it.
	wrappers := slices.Concat(f.becomeWords(), markWords(cmd.Mark))
	switch {
	case cmd.Sh || cmd.AllowBackground:
	case cmd.TTY:
		wrappers = append(wrappers, hangUpCheckWords)
	case dropbear:
		wrappers = append(wrappers, heldOutputCheckWords)
	}
	if len(cmd.Env) > 0 {
		wrappers = append(wrappers, f.receiveEnvWords())
	}
	if len(cmd.Env) > 0 && !cmd.deferEnv {
		wrappers = append(wrappers, applyEnvWords)
	}
	// The line is an argument of its own, so that its quotes are escaped only once.
	const line = `"$(printf %b "$1")"`
	start := "exec " + strings.Join(wrappers, " ")
	if cmd.Sh {
		// Return to the home folder, because a startup file may have changed directory.
		launcher := shCommand("cd 2>/dev/null; " + start + " sh -c " + line + " sh " + cmd.shArgs)
		return "exec " + launcher + " " + encode(f.printStartMarkers("$$")+"; "+cmd.Line)
	}
	if len(wrappers) == 0 {
		return withStartMarkers(f, cmd.Line, cmd.Env)
	}
	launcher := shCommand(start + ` "${SHELL:-sh}" -c ` + line)
	return "exec " + launcher + " " + encode(withStartMarkers(f, cmd.Line, cmd.Env))
}

// printStartMarkers returns sh code that prints a start marker on stderr and another on stdout.
// It also reports the PID of the command's shell, for which shellPID is the expression.
func (f *outputFilter) printStartMarkers(shellPID string) string {
	return printMarker(f.token, stderrStartMarker) + " >&2; " + printMarker(f.token, shellMarker+shellPID) + "; " +
		printMarker(f.token, stdoutStartMarker)
}

// withStartMarkers prefixes a line for the login shell with a command that prints the start markers. The markers then
// come from the same shell that runs the line, after its startup files. The prefix is a separate line, so that a syntax
// error in the command's first line is not reported as a failure to start.
func withStartMarkers(f *outputFilter, line string, env []string) string {
	sh := "sh"
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		sh = "/bin/sh"
	}
	return sh + " -c '" + f.printStartMarkers("$PPID") + "' || exit 1\n" + line
}

// printMarker returns an sh command that prints <TOKEN:text>. The command does not contain the marker literally, so a
// host that only echoes the line does not seem to have run it.
func printMarker(token, text string) string { return `printf "<%s:` + text + `>" ` + token }

// shCommand returns words with which any login shell passes script to sh, unchanged.
// Words that are added after them become its arguments.
func shCommand(script string) string {
	return `sh -c 'eval "shift; $(printf %b "$1")"' sh ` + encode(script)
}

// encode returns one word that means the same in every shell, and that printf %b turns back into s. Plain quoting is
// not enough: between single quotes, tcsh still expands '!' and rejects a newline, and fish still interprets
// backslashes.
func encode(s string) string {
	isPlain := func(r rune) bool { return unicode.IsPrint(r) && r != utf8.RuneError && r != '\'' && r != '!' }
	return "'" + escapeForPrintf(s, isPlain) + "'"
}

// escapeForPrintf returns text that printf %b turns back into s.
// It escapes backslashes, and every character that is not plain.
func escapeForPrintf(s string, isPlain func(rune) bool) string {
	var escaped strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n':
			escaped.WriteString(`\n`)
		case isPlain(r) && r != '\\':
			escaped.WriteRune(r)
		default:
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(&escaped, `\0%03o`, b)
			}
		}
		s = s[size:]
	}
	return escaped.String()
}

// Quote returns s as one word that sh, tcsh and fish all read back unchanged. No such word can hold a newline.
func Quote(s string) string {
	if shellescape.Quote(s) == s {
		return s
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(s) + "'"
}
