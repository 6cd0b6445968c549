package login_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun/login"
)

func TestKeyringCredentials(t *testing.T) {
	t.Chdir(t.TempDir())
	first := sandbox.NewKey()
	files := map[string][]byte{
		"first":     first.PEM(""),
		"copy":      first.PEM(""),
		"second":    sandbox.NewKey().PEM(""),
		"encrypted": sandbox.NewKey().PEM("secret"),
	}
	for name, content := range files {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	list := strings.Fields
	tests := []struct {
		name     string
		identity login.Identity
		// answer is the passphrase that the user types. If it is empty, there is no terminal.
		answer string
		// keys holds the labels of the keys that are offered, in order.
		keys     string
		unusable int
		prompts  int
		err      string
	}{
		{
			name:     "required files come first, and duplicates are dropped",
			identity: login.Identity{Files: list("second"), Preferred: list("first"), Optional: list("copy missing")},
			keys:     "second first",
		},
		{
			name:     "a required file must load",
			identity: login.Identity{Files: list("missing"), Optional: list("first")},
			err:      "private key missing: no such file or directory",
		},
		{
			name:     "a preferred file may be skipped",
			identity: login.Identity{Preferred: list("missing first")},
			keys:     "first",
			unusable: 1,
		},
		{
			name:     "a preferred file must load if there is nothing else",
			identity: login.Identity{Preferred: list("missing")},
			unusable: 1,
			err:      "private key missing: no such file or directory",
		},
		{
			name:     "an encrypted file needs a terminal",
			identity: login.Identity{Files: list("encrypted")},
			err:      "there is no terminal to ask on",
		},
		{
			name:     "no prompt for an optional file if there is another key",
			identity: login.Identity{Optional: list("encrypted first")},
			answer:   "secret",
			keys:     "first",
			unusable: 1,
		},
		{
			name:     "a prompt for an optional file if it is the only key",
			identity: login.Identity{Optional: list("encrypted")},
			answer:   "secret",
			keys:     "encrypted",
			prompts:  1,
		},
		{
			name:     "an agent that is not running",
			identity: login.Identity{Files: list("first"), Agent: new("no-such-socket")},
			keys:     "first",
			unusable: 1,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var keyring login.Keyring
			defer keyring.Close()
			prompts := 0
			if test.answer != "" {
				keyring.Prompt = func(string) (string, error) {
					prompts++
					return test.answer, nil
				}
			}
			credentials, err := keyring.Credentials(test.identity)
			if (err != nil) != (test.err != "") || !strings.Contains(fmt.Sprint(err), test.err) {
				t.Errorf("got the error %v, want %q", err, test.err)
			}
			var labels []string
			for _, key := range credentials.Keys {
				labels = append(labels, key.Label)
			}
			if got := strings.Join(labels, " "); got != test.keys {
				t.Errorf("got the keys %q, want %q", got, test.keys)
			}
			if len(credentials.Unusable) != test.unusable || prompts != test.prompts {
				t.Errorf("got unusable keys %q and %d prompts, want %d and %d",
					credentials.Unusable, prompts, test.unusable, test.prompts)
			}
		})
	}
}
