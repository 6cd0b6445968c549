package format

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cloudroster/roster/internal/base/tree"
)

// A yamlWriter writes block YAML in which every string is quoted.
type yamlWriter struct {
	*bufio.Writer
	// markUnsafe tags strings that Ansible would take for templates. It
	// evaluates them after parsing, so escapes do not stop it.
	markUnsafe bool
}

// A keyStyle says when a map key is quoted.
type keyStyle int

const (
	quoteIfNeeded keyStyle = iota
	alwaysQuote            // for host names and tag keys, which come from the cloud
)

// YAML allows a key 1024 characters, unless it is introduced by "? ". This limit leaves a margin.
const maxImplicitKeyLength = 1000

// isPlainKey reports whether every YAML parser reads key as the same string when it has no quotes.
func isPlainKey(key string) bool {
	switch key {
	case "", "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return false
	}
	for i, r := range key {
		isLetter := 'a' <= r && r <= 'z'
		isDigit := '0' <= r && r <= '9'
		allowed := isLetter || i > 0 && (isDigit || r == '_')
		if !allowed {
			return false
		}
	}
	return len(key) < 100
}

// entry writes "key:" and a value.
func (w yamlWriter) entry(indent int, key string, style keyStyle, d *tree.Node) {
	w.pad(indent)
	if style == quoteIfNeeded && isPlainKey(key) {
		w.WriteString(key)
	} else if scalar := w.appendString(w.AvailableBuffer(), key); len(scalar) < maxImplicitKeyLength {
		w.Write(scalar)
	} else {
		w.WriteString("? " + string(scalar) + "\n")
		w.pad(indent)
	}
	w.WriteByte(':')
	w.value(indent, d)
}

// appendString appends a key or a value. Keys are marked as unsafe too, because a filter such as dict2items turns them
// into values.
func (w yamlWriter) appendString(b []byte, s string) []byte {
	// A first line of "#jinja2:..." can choose delimiters other than braces.
	if w.markUnsafe && (strings.Contains(s, "{") || strings.HasPrefix(s, "#jinja2:")) {
		b = append(b, "!unsafe "...)
	}
	return appendQuoted(b, s)
}

func (w yamlWriter) pad(indent int) {
	w.WriteString(strings.Repeat(" ", 2*indent))
}

// value writes d after the ':' of a key or the '-' of a list item.
func (w yamlWriter) value(indent int, d *tree.Node) {
	if len(d.Items) > 0 {
		w.WriteByte('\n')
		style := quoteIfNeeded
		if d.Key == "tags" {
			style = alwaysQuote
		}
		for _, item := range d.Items {
			if d.Kind == tree.Map {
				w.entry(indent+1, item.Key, style, item)
				continue
			}
			w.pad(indent + 1)
			w.WriteByte('-')
			w.value(indent+1, item)
		}
		return
	}
	w.WriteByte(' ')
	switch d.Kind {
	case tree.String:
		w.Write(w.appendString(w.AvailableBuffer(), d.Text))
	case tree.Number:
		w.WriteString(d.Text)
	case tree.Bool:
		w.WriteString(strconv.FormatBool(d.True()))
	case tree.List:
		w.WriteString("[]")
	case tree.Map:
		w.WriteString("{}")
	case tree.Null:
		w.WriteString("null")
	}
	w.WriteByte('\n')
}

// appendQuoted appends s as a double-quoted scalar that every YAML parser reads as the same text. It also escapes each
// '{', so that Jinja finds no template to run. yaml.v3 cannot do that, which is why this package has its own writer.
func appendQuoted(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case ' ' <= r && r <= 'z': // nearly all text, so it comes before the table look-ups
			b = append(b, byte(r))
		case r != '{' && r != utf8.RuneError && unicode.IsPrint(r):
			b = utf8.AppendRune(b, r)
		case r <= 0xFFFF:
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = fmt.Appendf(b, `\U%08x`, r)
		}
	}
	return append(b, '"')
}
