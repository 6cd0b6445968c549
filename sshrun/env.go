package sshrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/shscript"
)

// This file passes environment variables to a command without showing them in ps or in sudo's log.
//
// A wrapper on the host prints a marker to ask for the variables, reads them from the start of its input, and keeps
// them under private names. A second wrapper makes the login shell copy them to their real names, after its startup
// files have run.

var envEntry = regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00]*$`)

const (
	envMarker = "env"
	// The private variables hold the list of names, and each value. scripts/env_apply.sh has these names too.
	namesVariable = "_ROSTER_NAMES"
	valuePrefix   = "_ROSTER_VALUE_"
)

// receiveEnvWords returns a wrapper that reads the text from envInput, and then runs the words after it. If the input
// is truncated, it runs nothing.
func (f *outputFilter) receiveEnvWords() string {
	ask := printMarker(f.token, envMarker)
	return shscript.Words(ask + "; " + ask + " >&2; " + receiveEnvScript)
}

var receiveEnvScript = script("env_receive")

// applyEnvWords is a wrapper that must be followed by "SHELL -c LINE". It prefixes LINE with the assignments, in the
// syntax of SHELL.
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
		if hasMultibyte := utf8.RuneCountInString(value) < len(value); hasMultibyte {
			code.WriteString(localeForFish)
		}
		fmt.Fprintf(&code, "export %s%s=%s; ", valuePrefix, name, quoteForTerminal(value))
	}
	fmt.Fprintf(&code, "export %s='%s'", namesVariable, strings.Join(names, " "))
	return breakLines(code.String()) + "\n"
}

// quoteForTerminal quotes s for sh without using any control character, which a terminal would interpret.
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

// breakLines splits text between characters, into lines that are short enough for any terminal to pass on whole.
func breakLines(text string) string {
	const maxLineBytes = 500
	var lines strings.Builder
	length := 0
	for _, r := range text {
		if length >= maxLineBytes {
			lines.WriteByte('\n')
			length = 0
		}
		size, _ := lines.WriteRune(r)
		length += size
	}
	return lines.String() + "\n"
}
