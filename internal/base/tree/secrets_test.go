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
		node := &Node{Kind: String, Text: c.value}
		if c.fromEnv {
			node.Origin.Env = "VALUE"
		}
		for _, key := range slices.Backward(strings.Fields(c.path)) {
			node.Key = key
			node = &Node{Kind: Map, Items: []*Node{node}}
		}
		if got := node.Secrets(); (len(got) > 0) != c.secret {
			t.Errorf("%+v: got the secrets %q", c, got)
		}
		wantChange := c.secret || c.fromEnv
		altered, differs := node.WithSecretsChanged()
		changed := altered.String() != node.String()
		if differs != wantChange || changed != wantChange {
			t.Errorf("%+v: WithSecretsChanged() = %s, %t", c, altered, differs)
		}
	}
}
