package tree

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/cloudroster/roster/internal/base/redact"
)

// Secrets returns the values in n that must not be shown: passwords, and values that came from the environment.
// User names, ports and paths are not secrets. n may be nil.
func (n *Node) Secrets() (values []string) {
	n.replaceSensitive("", false, func(key string, value *Node) string {
		if !isUserPortOrPath(key, value.Text) {
			values = append(values, value.Text)
		}
		return value.Text
	})
	return values
}

// WithSecretsChanged returns a copy of n in which every password and every value from the environment is altered, and
// reports whether there were any. If a template renders differently from the copy, its output depends on a secret.
func (n *Node) WithSecretsChanged() (altered *Node, differs bool) {
	altered = n.replaceSensitive("", false, func(_ string, value *Node) string {
		differs = true
		return "other " + value.Text + " other"
	})
	return altered, differs
}

// replaceSensitive returns a copy of n in which replace supplies the text of each password and of each value from the
// environment. key is the key of the nearest enclosing map entry, because the items of a list have no key of their own.
// inPassword is true beneath a key such as "passwords".
func (n *Node) replaceSensitive(key string, inPassword bool, replace func(key string, value *Node) string) *Node {
	if n == nil {
		return nil
	}
	key = cmp.Or(n.Key, key)
	inPassword = inPassword || redact.IsPasswordName(key)
	copied := *n
	copied.Items = slices.Clone(n.Items)
	for i, item := range n.Items {
		copied.Items[i] = item.replaceSensitive(key, inPassword, replace)
	}
	isPassword := inPassword && n.Kind != Bool && n.Kind != Null
	isFromEnv := n.Origin.Env != ""
	if n.Text != "" && (isPassword || isFromEnv) {
		copied.Kind = String
		copied.Text = replace(key, n)
	}
	return &copied
}

// userPortOrPath matches "KEY=VALUE" for a user name, a port or a path.
// Both the key and the value must match, so a token under the key tls_key_file is still a secret.
var userPortOrPath = regexp.MustCompile(`(?i)^(.*[_.-])?(` +
	`user(name)?=[\w.@\\-]{1,32}` +
	`|port=\d{1,5}` +
	`|(path|dir|file)=(~|\.{0,2})/.*` +
	`)$`)

func isUserPortOrPath(key, value string) bool { return userPortOrPath.MatchString(key + "=" + value) }
