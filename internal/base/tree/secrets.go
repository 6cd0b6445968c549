package tree

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/base/redact"
)

// Secrets returns the passwords in d, which may be nil, and its values from the
// environment other than users, ports and paths.
func (d *Node) Secrets() (values []string) {
	d.mapPrivate("", false, func(key string, value *Node) string {
		if !isUserPortOrPath(key, value.Text) {
			values = append(values, value.Text)
		}
		return value.Text
	})
	return values
}

// WithSecretsChanged returns a copy of d in which every password and every value from the environment is changed.
// It reports whether there were any. Whatever comes out differently from that copy depends on one of them.
func (d *Node) WithSecretsChanged() (disguised *Node, differs bool) {
	disguised = d.mapPrivate("", false, func(_ string, value *Node) string {
		differs = true
		return "other " + value.Text + " other"
	})
	return disguised, differs
}

// mapPrivate copies d, with a new text for each password and each value from the environment. key is that of the
// nearest map entry, because the items of a list have none. inPassword is set beneath a key such as "passwords".
func (d *Node) mapPrivate(key string, inPassword bool, change func(key string, value *Node) string) *Node {
	if d == nil {
		return nil
	}
	key = cmp.Or(d.Key, key)
	inPassword = inPassword || redact.IsPasswordName(key)
	mapped := *d
	mapped.Items = slices.Clone(d.Items)
	for i, item := range d.Items {
		mapped.Items[i] = item.mapPrivate(key, inPassword, change)
	}
	if d.Text != "" && (d.Origin.Env != "" || inPassword && d.Kind != Bool && d.Kind != Null) {
		mapped.Kind = String
		mapped.Text = change(key, d)
	}
	return &mapped
}

// plainValue matches "KEY=VALUE" for a user, a port or a path.
// Both parts must fit: a token under tls_key_file is a secret.
var plainValue = regexp.MustCompile(`(?i)^(.*[_.-])?(user(name)?=[\w.@\\-]{1,32}|port=\d{1,5}|(path|dir|file)=(~|\.{0,2})/.*)$`)

func isUserPortOrPath(key, value string) bool { return plainValue.MatchString(key + "=" + value) }
