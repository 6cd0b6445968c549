package yamlfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/paths"
	"github.com/cloudroster/roster/internal/base/spelling"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/units"
)

// A Decoder reads typed values out of data and keeps the first error, so that
// callers can read a whole section and check once. Nil data gives zero values.
type Decoder struct{ Err error }

// Fail records an error at d, unless there is one already.
func (dec *Decoder) Fail(d *tree.Node, format string, args ...any) {
	if dec.Err == nil {
		dec.Err = d.Origin.Errorf(format, args...)
	}
}

// Want records that d is not what its key takes.
func (dec *Decoder) Want(d *tree.Node, what string) {
	dec.Fail(d, "%s must be %s", cmp.Or(d.Key, "this"), what)
}

// Map returns the items of a map. A key with nothing after it is an empty map.
func (dec *Decoder) Map(d *tree.Node) []*tree.Node {
	return dec.items(d, tree.Map, "a map of keys to values; check the indentation, and the space after each colon")
}

// List returns the items of a list. A key with nothing after it is an empty list.
func (dec *Decoder) List(d *tree.Node) []*tree.Node { return dec.items(d, tree.List, "a list") }

func (dec *Decoder) items(d *tree.Node, kind tree.Kind, what string) []*tree.Node {
	if d == nil || d.Kind == tree.Null {
		return nil
	}
	if d.Kind != kind {
		dec.Want(d, what)
		return nil
	}
	return d.Items
}

// Keys checks that d is a map with no keys but those known.
func (dec *Decoder) Keys(d *tree.Node, known ...string) {
	for _, item := range dec.Map(d) {
		if !slices.Contains(known, item.Key) {
			dec.Unknown(item, known)
		}
	}
}

// Unknown records that d's key is not one of those known.
func (dec *Decoder) Unknown(d *tree.Node, known []string) {
	// With the space forgotten, as in {key:secret}, the value becomes part of the key.
	// Cut it off, since it may be a secret.
	if i := strings.IndexAny(d.Key, ":= "); i > 0 && d.Kind == tree.Null {
		dec.Fail(d, "%q needs a colon and a space after it", d.Key[:i])
	}
	dec.Fail(d, "unknown key %q; %s", d.Key, spelling.Suggest(d.Key, known))
}

// String returns a scalar as it was written.
func (dec *Decoder) String(d *tree.Node) string {
	switch {
	case d == nil:
	case d.Kind == tree.Null:
		dec.Fail(d, "%s has no value; give it one, or remove it", cmp.Or(d.Key, "this"))
	case d.Kind == tree.List || d.Kind == tree.Map:
		dec.Want(d, "a single value; put it in quotes if it starts with [ or {")
	default:
		return d.Text
	}
	return ""
}

// OneOrMore returns a list's items, or a lone value as a list of one. Each has d's key, for messages.
func OneOrMore(d *tree.Node) []*tree.Node {
	if d == nil {
		return nil
	}
	if d.Kind != tree.List {
		return []*tree.Node{d}
	}
	items := make([]*tree.Node, len(d.Items))
	for i, item := range d.Items {
		items[i] = Rekey(item, d.Key)
	}
	return items
}

// Rekey returns d under another key.
func Rekey(d *tree.Node, key string) *tree.Node {
	c := *d
	c.Key = key
	return &c
}

// Strings reads one scalar or a list of them.
func (dec *Decoder) Strings(d *tree.Node) []string { return Each(d, dec.String) }

// Each reads one value or a list of them.
func Each[T any](d *tree.Node, read func(*tree.Node) T) []T {
	var values []T
	for _, item := range OneOrMore(d) {
		values = append(values, read(item))
	}
	return values
}

// Choice reads one of the given words.
func (dec *Decoder) Choice(d *tree.Node, choices ...string) string {
	s := dec.String(d)
	if d != nil && !slices.Contains(choices, s) {
		dec.Fail(d, "%s cannot be %q; %s", d.Key, s, spelling.Suggest(s, choices))
	}
	return s
}

// Bool reads any of YAML 1.1's booleans, quoted or not.
func (dec *Decoder) Bool(d *tree.Node) bool {
	if d != nil && !isBoolean(dec.String(d)) {
		dec.Want(d, "true or false")
	}
	return d.True()
}

// Port reads a TCP port, quoted or not.
func (dec *Decoder) Port(d *tree.Node) int {
	port, err := strconv.ParseUint(strings.TrimSpace(dec.String(d)), 10, 16)
	if d != nil && (err != nil || port == 0) {
		dec.Want(d, "a port from 1 to 65535")
	}
	return int(port)
}

// Duration reads a duration. A bare number is seconds.
func (dec *Decoder) Duration(d *tree.Node) time.Duration {
	duration, err := units.Duration(dec.String(d))
	if d != nil && err != nil {
		dec.Fail(d, "%s: %w", d.Key, err)
	}
	return duration
}

// Line reads text that must fit on one line of another program's config.
func (dec *Decoder) Line(d *tree.Node) string {
	s := strings.TrimSpace(dec.String(d))
	if strings.ContainsFunc(s, escape.IsControl) {
		dec.Want(d, "one line with no control character")
	}
	return s
}

// User reads a user name.
func (dec *Decoder) User(d *tree.Node) string {
	s := dec.Line(d)
	if d != nil && !netname.IsUser(s) {
		dec.Want(d, "a user name: letters, digits and . _ @ + -")
	}
	return s
}

// Address reads a host name or an IP address, which may be in brackets.
func (dec *Decoder) Address(d *tree.Node) string {
	s := strings.Trim(dec.Line(d), "[]")
	if d != nil && !netname.IsAddress(s) {
		dec.Want(d, "a host name or an IP address, with no port or user")
	}
	return s
}

// Name checks the key of a host's entry.
func (dec *Decoder) Name(d *tree.Node) string {
	if d.Key == "" || strings.HasPrefix(d.Key, "-") || strings.ContainsFunc(d.Key, escape.IsControl) {
		dec.Fail(d, "a host's name cannot be empty, start with -, or hold a control character")
	}
	return d.Key
}

// Path reads a local path. It expands ~, and starts a relative path at the file that names it.
func (dec *Decoder) Path(d *tree.Node) string {
	if d == nil {
		return ""
	}
	return paths.From(filepath.Dir(d.Origin.File), dec.Line(d))
}

// Target reads a target, or a list of targets of which any may hold.
func (dec *Decoder) Target(d *tree.Node) string {
	targets := dec.Strings(d)
	if len(targets) < 2 {
		return strings.Join(targets, "")
	}
	return "( " + strings.Join(targets, " ) or ( ") + " )"
}

// Pattern reads text with holes for facts, such as "role_{tag.Role}".
func (dec *Decoder) Pattern(d *tree.Node) string {
	if d != nil && d.Kind == tree.Map {
		dec.Fail(d, "%s starts with {, so put it in quotes", d.Key)
	}
	return dec.String(d)
}
