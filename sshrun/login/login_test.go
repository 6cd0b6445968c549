package login_test

import (
	"errors"
	"io"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/login"
)

func TestARefusedLoginIsNotRepeated(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Authorize: func(user string, _ ssh.PublicKey) bool { return user == "d" }}
	target := sshtest.Start(t, h)
	target.Users = []string{"a", "b", "c", "d"}
	_, err := sshtest.NewDialer(t).Dial(t.Context(), target)
	if sshrun.ResultOf(err).Reason != sshrun.ReasonAuth || h.Dials.Load() != 3 {
		t.Errorf("got %v after %d dials, want a refusal after one for each of three users", err, h.Dials.Load())
	}
}

type brokenSigner struct{ ssh.Signer }

func (brokenSigner) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	return nil, errors.New("the token was not touched")
}

func TestAKeyThatCannotSignIsSkipped(t *testing.T) {
	t.Parallel()
	target := sshtest.Start(t, &sandbox.Host{Name: "h"})
	target.Credentials.Keys = []login.Key{{Signer: brokenSigner{sshtest.Key.Signer}}, {Signer: sshtest.Key.Signer}}
	if _, err := sshtest.NewDialer(t).Dial(t.Context(), target); err != nil {
		t.Error(err)
	}
}
