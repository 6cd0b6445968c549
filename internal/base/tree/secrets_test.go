package tree

import (
	"slices"
	"strings"
	"testing"
)

func TestSecrets(t *testing.T) {
	for _, c := range []struct {
		path, value     string
		fromEnv, secret bool
	}{
		{"url", "https://x", true, true},
		{"url", "https://x", false, false},
		{"app_user", "deploy", true, false},
		{"port", "8080", true, false},
		{"tls_key_file", "/etc/tls/key", true, false},
		{"tls_key_file", "hunter2", true, true},
		{"pass", "hunter2", false, true},
		{"bypass", "cache", false, false},
		{"passwords alice", "hunter2", false, true},
	} {
		d := &Node{Kind: String, Text: c.value}
		if c.fromEnv {
			d.Origin.Env = "VALUE"
		}
		for _, key := range slices.Backward(strings.Fields(c.path)) {
			d.Key = key
			d = &Node{Kind: Map, Items: []*Node{d}}
		}
		if got := d.Secrets(); (len(got) > 0) != c.secret {
			t.Errorf("%+v: got the secrets %q", c, got)
		}
		if other, differs := d.WithSecretsChanged(); differs != (c.secret || c.fromEnv) || differs == (other.String() == d.String()) {
			t.Errorf("%+v: it is disguised as %s", c, other)
		}
	}
}
