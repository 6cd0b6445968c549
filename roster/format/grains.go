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
	reasonTripleQuote = `it holds """, which salt-ssh would run as Python on the host`
	reasonChanged     = "salt-ssh would change it on the way to the host"
	reasonSDBLookup   = "Salt would look up a value that starts with sdb://"
)

// These constants describe PyYAML's output.
const (
	// lineWidth is the column at which PyYAML breaks a double-quoted string, with a backslash that Python removes.
	lineWidth = 80
	// longestPlainKey is the length of the longest key that PyYAML never breaks.
	longestPlainKey = 122
	// factsIndent is the indentation of the keys under grains.cloud.
	factsIndent = 4
)

// dropUnsafeGrains removes the facts that would not reach a salt-ssh target unchanged. It calls dropped with the key of
// each such fact, or the value of a list item, and the reason.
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
	k := analyzeDump(key)
	v := analyzeDump(value)
	keyIsWrapped := k.doubleQuoted && utf8.RuneCountInString(key) > longestPlainKey
	valueIsWrapped := v.doubleQuoted && indent+k.width+len(": ")+v.width > lineWidth
	switch {
	case strings.HasPrefix(value, "sdb://"):
		return reasonSDBLookup
	case !k.intact || !v.intact:
		if strings.Contains(key, `"""`) || strings.Contains(value, `"""`) {
			return reasonTripleQuote
		}
		return reasonChanged
	case keyIsWrapped || valueIsWrapped:
		return reasonChanged
	}
	return ""
}

// A dump describes how PyYAML writes one string.
type dump struct {
	doubleQuoted bool
	// width is the maximum number of columns that the string takes, including its quotes.
	width int
	// intact is set if the string is unchanged after Python and then YAML have read it, unless it is wrapped.
	intact bool
}

func analyzeDump(s string) dump {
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
	brokenEscape := d.doubleQuoted && (hasQuote || hasNewline)
	endsPythonString := hasQuote && strings.Contains(s, `"""`)
	if brokenEscape || endsPythonString {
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
