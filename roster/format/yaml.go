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

// plainKey reports whether every reader takes key for the same string without quotes.
func plainKey(key string) bool {
	switch key {
	case "", "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return false
	}
	for i, r := range key {
		if letter, other := 'a' <= r && r <= 'z', '0' <= r && r <= '9' || r == '_'; !letter && (i == 0 || !other) {
			return false
		}
	}
	return len(key) < 100
}

// entry writes "key:" and a value. Names and tags are quoted even where they need not be.
func (w yamlWriter) entry(indent int, key string, quoted bool, d *tree.Node) {
	w.pad(indent)
	if !quoted && plainKey(key) {
		w.WriteString(key)
	} else if scalar := w.appendString(w.AvailableBuffer(), key); len(scalar) < 1000 {
		w.Write(scalar)
	} else { // YAML allows a plain key 1024 characters
		w.WriteString("? " + string(scalar) + "\n")
		w.pad(indent)
	}
	w.WriteByte(':')
	w.value(indent, d)
}

// appendString appends a key or a value. Keys are marked too, because a filter such as dict2items makes values of them.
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

func (w yamlWriter) value(indent int, d *tree.Node) {
	if len(d.Items) > 0 {
		w.WriteByte('\n')
		for _, item := range d.Items {
			if d.Kind == tree.Map {
				w.entry(indent+1, item.Key, d.Key == "tags", item)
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

// appendQuoted appends s as a double-quoted scalar that every YAML reader takes
// for the same text. Each '{' is escaped too, so that Jinja finds nothing to
// run; yaml.v3 has no way to do that.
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
