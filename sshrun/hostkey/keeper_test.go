package hostkey_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestASetPastTheLimitIsRefused(t *testing.T) {
	if _, err := hostkey.ParseSet(bytes.Repeat([]byte("\n"), 1_000_001)); err == nil {
		t.Error("it is accepted")
	}
}

// FuzzSet checks that a set is read back as it was written, and that it holds no pattern or marker for ssh.
func FuzzSet(f *testing.F) {
	key := sandbox.NewKey().Authorized()
	f.Add([]byte("# comment\ni-1 " + key + "\r\n* " + key + "\n@revoked i-1 " + key + "\ni-2 ssh-ed25519 AAAA"))
	f.Fuzz(func(t *testing.T, content []byte) {
		set, err := hostkey.ParseSet(content)
		if err != nil {
			t.Skip()
		}
		for name := range set {
			if strings.ContainsAny(name, "*?,@|!") {
				t.Errorf("got the name %q", name)
			}
		}
		if again, err := hostkey.ParseSet(set.Bytes()); err != nil || !reflect.DeepEqual(again, set) {
			t.Errorf("%q is read back as %q, %v", set, again, err)
		}
	})
}
