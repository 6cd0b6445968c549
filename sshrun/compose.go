package sshrun

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// This file is the one place where a command becomes the line that a host is sent.
//
// sshd hands that line to the user's login shell, which may be sh, bash, zsh, tcsh
// or fish, and which may print anything from its start-up files first. A server
// with a forced command may not run the line at all, and still exit with 0.
// So a composed line uses only syntax that all of those shells read alike,
// and prints a marker just before the real work: see gate.

// compose returns the line that starts cmd and prints the markers that g waits for.
func (cmd Command) compose(g *gate, dropbear bool) string {
	// Each wrapper ends by running the words that follow it.
	wrappers := slices.Concat(g.becomeWords(), markWords(cmd.Mark))
	switch {
	case cmd.Sh || cmd.AllowBackground:
	case cmd.TTY:
		wrappers = append(wrappers, hangUpCheckWords)
	case dropbear:
		wrappers = append(wrappers, heldOutputCheckWords)
	}
	if len(cmd.Env) > 0 {
		wrappers = append(wrappers, g.receiveEnvWords())
	}
	if len(cmd.Env) > 0 && !cmd.holdsEnv {
		wrappers = append(wrappers, applyEnvWords)
	}
	// The line is an argument of its own, so that its quotes are escaped only once.
	const line = `"$(printf %b "$1")"`
	start := "exec " + strings.Join(wrappers, " ")
	if cmd.Sh { // "cd", because a start-up file may have changed the folder
		return "exec " + shCommand("cd 2>/dev/null; "+start+" sh -c "+line+" sh "+cmd.shArgs) + " " + encode(g.announce()+"; "+cmd.Line)
	}
	if len(wrappers) == 0 {
		return announced(g, cmd.Line, cmd.Env)
	}
	return "exec " + shCommand(start+` "${SHELL:-sh}" -c `+line) + " " + encode(announced(g, cmd.Line, cmd.Env))
}

// announce is the sh that shows that the work has begun.
func (g *gate) announce() string {
	return printMarker(g.token, stderrMarker) + " >&2; " + printMarker(g.token, stdoutMarker)
}

// announced returns a line for the login shell, with the markers in front. They then come from the very shell that
// runs it, after its start-up files. They are on a line of their own, so that a syntax error
// in the command's first line is not reported as a failure to start.
func announced(g *gate, line string, env []string) string {
	sh := "sh"
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		sh = "/bin/sh"
	}
	return sh + " -c '" + g.announce() + "' || exit 1\n" + line
}

// printMarker returns an sh command that prints <TOKEN:text>. The command itself does
// not hold that text, so a host that only repeats the line does not seem to have run it.
func printMarker(token, text string) string { return `printf "<%s:` + text + `>" ` + token }

// shCommand returns words with which any login shell passes script to sh, unchanged.
// Words that are added after them become its arguments.
func shCommand(script string) string {
	return `sh -c 'eval "shift; $(printf %b "$1")"' sh ` + encode(script)
}

// encode returns one word that every shell reads alike, and that printf %b turns back into s.
// Between single quotes, tcsh still expands '!' and refuses a newline, and fish still reads backslashes.
func encode(s string) string {
	var word strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n':
			word.WriteString(`\n`)
		case unicode.IsPrint(r) && r != utf8.RuneError && !strings.ContainsRune(`'!\`, r):
			word.WriteRune(r)
		default:
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(&word, `\0%03o`, b)
			}
		}
		s = s[size:]
	}
	return "'" + word.String() + "'"
}

// Quote returns s as one word that sh, tcsh and fish all read back unchanged. No such word can hold a newline.
func Quote(s string) string {
	if shellescape.Quote(s) == s {
		return s
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(s) + "'"
}
