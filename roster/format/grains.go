package format

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/tree"
)

// salt-ssh dumps a host's grains with PyYAML, and pastes that text between """
// and """ in a Python program that it runs on the host. Python therefore reads
// every grain as part of a string literal before YAML reads it again, and no
// quoting in the roster can prevent that. The only defence is to leave out the
// text that would not come through unchanged.

// The reasons for leaving text out.
const (
	endsLiteral = `it holds """, which salt-ssh would run as Python on the host`
	changed     = "salt-ssh would change it on the way to the host"
	lookedUp    = "Salt would look up a value that starts with sdb://"
)

// How PyYAML lays out its text.
const (
	// lineWidth is where it breaks a double-quoted string, with a backslash that Python removes.
	lineWidth = 80
	// longestPlainKey is the longest key that it never breaks.
	longestPlainKey = 122
	// factsIndent is that of the keys under grains and cloud.
	factsIndent = 4
)

// dropUnsafeGrains removes the facts that would not reach a salt-ssh target as
// they are, and tells dropped the key of each and the reason.
func dropUnsafeGrains(d *tree.Node, indent int, dropped func(key, reason string)) {
	d.Items = slices.DeleteFunc(d.Items, func(item *tree.Node) bool {
		dropUnsafeGrains(item, indent+2, dropped)
		reason := unsafeGrain(item.Key, item.Text, indent)
		if reason != "" && d.Kind == tree.List {
			dropped(item.Text, reason)
		} else if reason != "" {
			dropped(item.Key, reason)
		}
		emptied := item.Kind != tree.String && len(item.Items) == 0
		return reason != "" || emptied
	})
}

// unsafeGrain returns the reason to leave a key and its value out, or "".
func unsafeGrain(key, value string, indent int) string {
	k := dumped(key)
	v := dumped(value)
	switch {
	case strings.HasPrefix(value, "sdb://"):
		return lookedUp
	case !k.intact || !v.intact:
		if strings.Contains(key, `"""`) || strings.Contains(value, `"""`) {
			return endsLiteral
		}
		return changed
	case k.doubleQuoted && utf8.RuneCountInString(key) > longestPlainKey,
		v.doubleQuoted && indent+k.width+len(": ")+v.width > lineWidth:
		return changed
	}
	return ""
}

// A dump describes how PyYAML writes one string.
type dump struct {
	doubleQuoted bool
	// width is the most columns that it takes, with its quotes.
	width int
	// intact is whether YAML reads the same string after Python has read it, if it stays on one line.
	intact bool
}

func dumped(s string) dump {
	d := dump{width: len(`""`), intact: true}
	hasQuote := false
	hasNewline := false
	for _, r := range s {
		switch {
		case '(' <= r && r <= '~' && r != '\\': // nearly all text
		case r == '\\':
			d.intact = false
		case r == '"':
			hasQuote = true
		case r == '\n':
			hasNewline = true
		case r == '\'':
			d.width++ // it is doubled between single quotes
		case r < ' ' || r > '~':
			// PyYAML writes an escape, and Python turns that back into the character itself.
			d.doubleQuoted = true
			d.width += escapeWidth(r) - 1
			d.intact = d.intact && survivesUnescaped(r)
		}
		d.width++
	}
	if hasNewline && (strings.Contains(s, " \n") || strings.Contains(s, "\n ")) {
		d.doubleQuoted = true
	}
	// Between double quotes, Python turns \" into the string's end, and \n into a break that YAML reads as a space.
	if d.doubleQuoted && (hasQuote || hasNewline) || hasQuote && strings.Contains(s, `"""`) {
		d.intact = false
	}
	return d
}

func escapeWidth(r rune) int {
	switch {
	case r <= 0xFF:
		return len(`\xE9`)
	case r <= 0xFFFF:
		return len(`\u6771`)
	}
	return len(`\U0001F600`)
}

// survivesUnescaped reports whether Python knows PyYAML's escape for r, and
// YAML then accepts the bare character.
func survivesUnescaped(r rune) bool {
	switch r {
	case '\u00a0', '\u2028', '\u2029', '\ufeff', utf8.RuneError, '\ufffe', '\uffff':
		return false
	}
	return r == '\t' || r >= 0xA0
}
