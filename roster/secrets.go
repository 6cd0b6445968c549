package roster

import (
	"cmp"
	"regexp"
	"slices"
)

// plainName matches the name of a user, a port or a path. Such a value is no secret, even if it comes from the environment.
var plainName = regexp.MustCompile(`(?i)(^|[_.-])(user|username|port|path|dir|file)$`)

// passwordName matches the name of a value that is a secret wherever it comes from.
var passwordName = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|_pass)$`)

// Secrets returns the values in d, which may be nil, that come from the environment or are named like a password.
func (d *Data) Secrets() (values []string) {
	d.MapSecrets(func(secret string) string {
		values = append(values, secret)
		return secret
	})
	return values
}

// MapSecrets returns d with each of its [Data.Secrets] changed. It does not modify d.
func (d *Data) MapSecrets(change func(string) string) *Data { return d.mapSecrets("", change) }

// mapSecrets takes the key of the nearest map entry, because the items of a list have none.
func (d *Data) mapSecrets(key string, change func(string) string) *Data {
	if d == nil {
		return nil
	}
	key = cmp.Or(d.Key, key)
	mapped := *d
	mapped.Items = slices.Clone(d.Items)
	for i, item := range d.Items {
		mapped.Items[i] = item.mapSecrets(key, change)
	}
	isValue := d.Kind != Bool && d.Kind != Null && d.Text != ""
	if isValue && (d.Origin.Env != "" && !plainName.MatchString(key) || passwordName.MatchString(key)) {
		mapped.Kind = String
		mapped.Text = change(d.Text)
	}
	return &mapped
}
