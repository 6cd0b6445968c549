package sshrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// This file gets a command's variables to it without showing them in ps or in sudo's log.
//
// A wrapper on the host asks for them with a marker, and reads them from the start of its input.
// It keeps them in private variables. A second wrapper has the login shell copy them to
// their real names, which happens after its start-up files have run.

var envEntry = regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00]*$`)

const (
	envMarker = "env"
	// The private variables hold the list of names, and each value. scripts/env_apply.sh has these names too.
	namesVariable = "_ROSTER_NAMES"
	valuePrefix   = "_ROSTER_VALUE_"
)

// receiveEnvWords read what envInput returns, and run the words that follow them.
// If the input is cut short, they run nothing.
func (g *gate) receiveEnvWords() string {
	ask := printMarker(g.token, envMarker)
	return shscript.Words(ask + "; " + ask + " >&2; " + receiveEnvScript)
}

var receiveEnvScript = script("env_receive")

// applyEnvWords are followed by "SHELL -c LINE". They put the assignments in front of LINE, in that shell's own syntax.
var applyEnvWords = shscript.Words(script("env_apply"))

// localeForFish gives fish a locale if it has none. Without one it reads its environment
// as Latin-1 and then switches itself to UTF-8, which garbles any value that is not ASCII.
const localeForFish = `case $SHELL/$LC_ALL$LANG in *fish/|*fish/C|*fish/POSIX) export LC_CTYPE=C.UTF-8; esac; `

// envInput returns the input for receiveEnvWords: sh code on several lines, and then an empty line.
func envInput(env []string) string {
	var code strings.Builder
	var names []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if utf8.RuneCountInString(value) < len(value) {
			code.WriteString(localeForFish)
		}
		fmt.Fprintf(&code, "export %s%s=%s; ", valuePrefix, name, quoteForTerminal(value))
	}
	fmt.Fprintf(&code, "export %s='%s'", namesVariable, strings.Join(names, " "))
	return shortLines(code.String()) + "\n"
}

// quoteForTerminal returns a word of sh with no control character in it, because a terminal would act on those.
func quoteForTerminal(s string) string {
	var word strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\'':
			word.WriteString(`'\''`)
		case r == '\n':
			word.WriteString(`'"$_newline"'`)
		case r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1:
			fmt.Fprintf(&word, `'"$(printf '\%03o')"'`, s[0])
		default:
			word.WriteString(s[:size])
		}
		s = s[size:]
	}
	return "'" + word.String() + "'"
}

// shortLines breaks text between characters, into lines that no terminal cuts.
func shortLines(text string) string {
	const longest = 500
	var lines strings.Builder
	length := 0
	for _, r := range text {
		if length >= longest {
			lines.WriteByte('\n')
			length = 0
		}
		size, _ := lines.WriteRune(r)
		length += size
	}
	return lines.String() + "\n"
}
