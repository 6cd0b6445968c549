package login

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/hostkey"
)

func TestALargeHashedFileGivesTheSameResultAsASmallOne(t *testing.T) {
	t.Parallel()
	user := sandbox.NewKey()
	other := sandbox.NewKey().Authorized()
	filler := manyHashedLines()
	server := interop.StartSSHD(t, user.Authorized())
	hostKey := func(kind string) string {
		content, _ := os.ReadFile(server.Path(kind + ".pub"))
		return string(content)
	}
	here := knownhosts.HashHostname(fmt.Sprint("[127.0.0.1]:", server.Port)) + " "
	atPort22 := knownhosts.HashHostname("127.0.0.1") + " "
	elsewhere := knownhosts.HashHostname("elsewhere") + " "
	trusts := []hostkey.Trust{
		{},
		{Policy: hostkey.Strict},
		{InstanceID: "i-1"},
		{InstanceID: "i-1", Policy: hostkey.Strict},
	}
	for _, c := range []struct {
		name  string
		lines []string
		// The outcomes for a machine and for an instance, each under AcceptNew and then under Strict.
		want string
	}{
		{"its key", []string{here + hostKey("ed25519")}, "ok ok ok ok"},
		{"its key of a rarer type", []string{here + hostKey("ecdsa")}, "ok ok ok ok"},
		{"its key at port 22", []string{atPort22 + hostKey("ecdsa")}, "ok ok ok ok"},
		{"another key", []string{here + other}, "refused refused ok refused"},
		{
			"another key, and its own at port 22",
			[]string{here + other, atPort22 + hostKey("ed25519")},
			"refused refused ok refused",
		},
		{"its key under another name", []string{elsewhere + hostKey("ed25519")}, "ok refused ok refused"},
	} {
		for _, lines := range [][]string{c.lines, slices.Concat(filler, c.lines)} {
			var got []string
			for _, trust := range trusts {
				trust.KnownHosts = loadLines(t, lines)
				got = append(got, dialOutcome(t, &Target{
					Address:     "127.0.0.1",
					Port:        server.Port,
					Users:       []string{"alice"},
					Trust:       trust,
					Credentials: Credentials{Keys: []Key{{Signer: user.Signer}}},
				}))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s among %d lines: got %s, want %s", c.name, len(lines), got, c.want)
			}
		}
	}
}

func dialOutcome(t *testing.T, target *Target) string {
	pins, _ := hostkey.OpenPins(filepath.Join(t.TempDir(), "pins"))
	dialer := &Dialer{Pins: pins}
	defer dialer.Close()
	_, err := dialer.Dial(t.Context(), target)
	switch {
	case err == nil:
		return "ok"
	case sshrun.ResultOf(err).Reason == sshrun.ReasonHostKey:
		return "refused"
	}
	return err.Error()
}

// manyHashedLines returns more lines than are cheap to search before each dial.
func manyHashedLines() (lines []string) {
	for i := range 300 {
		lines = append(lines, knownhosts.HashHostname(fmt.Sprint("other-", i))+" "+sandbox.NewKey().Authorized())
	}
	return lines
}

func loadLines(t *testing.T, lines []string) *hostkey.KnownHosts {
	path := filepath.Join(t.TempDir(), "known_hosts")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	known, err := hostkey.LoadKnownHosts(path)
	if err != nil {
		t.Fatal(err)
	}
	return known
}
