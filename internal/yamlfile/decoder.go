package yamlfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/escape"
	"github.com/cloudroster/roster/internal/paths"
	"github.com/cloudroster/roster/internal/spelling"
	"github.com/cloudroster/roster/internal/units"
	"github.com/cloudroster/roster/roster"
)

// A Decoder reads typed values out of data and keeps the first error, so that
// callers can read a whole section and check once. Nil data gives zero values.
type Decoder struct{ Err error }

// Fail records an error at d, unless there is one already.
func (dec *Decoder) Fail(d *roster.Data, format string, args ...any) {
	if dec.Err == nil {
		dec.Err = d.Origin.Errorf(format, args...)
	}
}

// Want records that d is not what its key takes.
func (dec *Decoder) Want(d *roster.Data, what string) {
	dec.Fail(d, "%s must be %s", cmp.Or(d.Key, "this"), what)
}

// Map returns the items of a map. A key with nothing after it is an empty map.
func (dec *Decoder) Map(d *roster.Data) []*roster.Data {
	return dec.items(d, roster.Map, "a map of keys to values; check the indentation, and the space after each colon")
}

// List returns the items of a list. A key with nothing after it is an empty list.
func (dec *Decoder) List(d *roster.Data) []*roster.Data { return dec.items(d, roster.List, "a list") }

func (dec *Decoder) items(d *roster.Data, kind roster.Kind, what string) []*roster.Data {
	if d == nil || d.Kind == roster.Null {
		return nil
	}
	if d.Kind != kind {
		dec.Want(d, what)
		return nil
	}
	return d.Items
}

// Keys checks that d is a map with no keys but those known.
func (dec *Decoder) Keys(d *roster.Data, known ...string) {
	for _, item := range dec.Map(d) {
		if !slices.Contains(known, item.Key) {
			dec.Unknown(item, known)
		}
	}
}

// Unknown records that d's key is not one of those known.
func (dec *Decoder) Unknown(d *roster.Data, known []string) {
	// With the space forgotten, as in {key:secret}, the value becomes part of the key. Cut it off, since it may be a secret.
	if i := strings.IndexAny(d.Key, ":= "); i > 0 && d.Kind == roster.Null {
		dec.Fail(d, "%q needs a colon and a space after it", d.Key[:i])
	}
	dec.Fail(d, "unknown key %q; %s", d.Key, spelling.Suggest(d.Key, known))
}

// String returns a scalar as it was written.
func (dec *Decoder) String(d *roster.Data) string {
	switch {
	case d == nil:
	case d.Kind == roster.Null:
		dec.Fail(d, "%s has no value; give it one, or remove it", cmp.Or(d.Key, "this"))
	case d.Kind == roster.List || d.Kind == roster.Map:
		dec.Want(d, "a single value; put it in quotes if it starts with [ or {")
	default:
		return d.Text
	}
	return ""
}

// OneOrMore returns a list's items, or a lone value as a list of one. Each has d's key, for messages.
func OneOrMore(d *roster.Data) []*roster.Data {
	if d == nil {
		return nil
	}
	if d.Kind != roster.List {
		return []*roster.Data{d}
	}
	items := make([]*roster.Data, len(d.Items))
	for i, item := range d.Items {
		items[i] = Rekey(item, d.Key)
	}
	return items
}

// Rekey returns d under another key.
func Rekey(d *roster.Data, key string) *roster.Data {
	c := *d
	c.Key = key
	return &c
}

// Strings reads one scalar or a list of them.
func (dec *Decoder) Strings(d *roster.Data) []string { return Each(d, dec.String) }

// Each reads one value or a list of them.
func Each[T any](d *roster.Data, read func(*roster.Data) T) []T {
	var values []T
	for _, item := range OneOrMore(d) {
		values = append(values, read(item))
	}
	return values
}

// Choice reads one of the given words.
func (dec *Decoder) Choice(d *roster.Data, choices ...string) string {
	s := dec.String(d)
	if d != nil && !slices.Contains(choices, s) {
		dec.Fail(d, "%s cannot be %q; %s", d.Key, s, spelling.Suggest(s, choices))
	}
	return s
}

// Bool reads any of YAML 1.1's booleans, quoted or not.
func (dec *Decoder) Bool(d *roster.Data) bool {
	if d != nil && !isBoolean(dec.String(d)) {
		dec.Want(d, "true or false")
	}
	return d.True()
}

// Port reads a TCP port, quoted or not.
func (dec *Decoder) Port(d *roster.Data) int {
	port, err := strconv.ParseUint(strings.TrimSpace(dec.String(d)), 10, 16)
	if d != nil && (err != nil || port == 0) {
		dec.Want(d, "a port from 1 to 65535")
	}
	return int(port)
}

// Duration reads a duration. A bare number is seconds.
func (dec *Decoder) Duration(d *roster.Data) time.Duration {
	duration, err := units.Duration(dec.String(d))
	if d != nil && err != nil {
		dec.Fail(d, "%s: %w", d.Key, err)
	}
	return duration
}

// Line reads text that must fit on one line of another program's config.
func (dec *Decoder) Line(d *roster.Data) string {
	s := strings.TrimSpace(dec.String(d))
	if strings.ContainsFunc(s, escape.IsControl) {
		dec.Want(d, "one line with no control character")
	}
	return s
}

// User reads a user name.
func (dec *Decoder) User(d *roster.Data) string {
	s := dec.Line(d)
	if d != nil && !roster.ValidUser(s) {
		dec.Want(d, "a user name: letters, digits and . _ @ + -")
	}
	return s
}

// Address reads a host name or an IP address, which may be in brackets.
func (dec *Decoder) Address(d *roster.Data) string {
	s := strings.Trim(dec.Line(d), "[]")
	if d != nil && !roster.ValidAddress(s) {
		dec.Want(d, "a host name or an IP address, with no port or user")
	}
	return s
}

// Name checks the key of a host's entry.
func (dec *Decoder) Name(d *roster.Data) string {
	if d.Key == "" || strings.HasPrefix(d.Key, "-") || strings.ContainsFunc(d.Key, escape.IsControl) {
		dec.Fail(d, "a host's name cannot be empty, start with -, or hold a control character")
	}
	return d.Key
}

// Path reads a local path. It expands ~, and starts a relative path at the file that names it.
func (dec *Decoder) Path(d *roster.Data) string {
	if d == nil {
		return ""
	}
	return paths.From(filepath.Dir(d.Origin.File), dec.Line(d))
}

// Set reads d into a setting that remembers its origin.
func Set[T any](d *roster.Data, read func(*roster.Data) T) *roster.Setting[T] {
	if d == nil {
		return nil
	}
	return &roster.Setting[T]{Value: read(d), Origin: d.Origin}
}

// SetList is like Set, for one value or a list of them.
func SetList[T any](d *roster.Data, read func(*roster.Data) T) *roster.Setting[[]T] {
	return Set(d, func(d *roster.Data) []T { return Each(d, read) })
}

// Target reads a target, or a list of targets of which any may hold.
func (dec *Decoder) Target(d *roster.Data) string {
	targets := dec.Strings(d)
	if len(targets) < 2 {
		return strings.Join(targets, "")
	}
	return "( " + strings.Join(targets, " ) or ( ") + " )"
}

// Pattern reads text with holes for facts, such as "role_{tag.Role}".
func (dec *Decoder) Pattern(d *roster.Data) string {
	if d != nil && d.Kind == roster.Map {
		dec.Fail(d, "%s starts with {, so put it in quotes", d.Key)
	}
	return dec.String(d)
}

// Secret reads a password.
func (dec *Decoder) Secret(d *roster.Data) roster.Secret { return roster.Secret(dec.String(d)) }
