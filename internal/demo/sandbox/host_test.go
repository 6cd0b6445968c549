package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// The demo runs on users' machines, so its hosts must not reach beyond loopback and their own folder.

func TestHostListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", "[::]:0", "localhost:0"} {
		if err := (&Host{Listen: address}).Start(); err == nil {
			t.Errorf("it listens on %s", address)
		}
	}
}

func logIn(t *testing.T, dir string) *ssh.Client {
	key := NewKey()
	h := &Host{Dir: dir, Authorize: key.Accept()}
	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	client, err := ssh.Dial("tcp", fmt.Sprint("127.0.0.1:", h.Port()), &ssh.ClientConfig{
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key.Signer)},
		HostKeyCallback: ssh.FixedHostKey(h.Key.PublicKey()),
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestHostForwardsOnlyToLoopbackAddresses(t *testing.T) {
	client := logIn(t, "")
	_, port, _ := net.SplitHostPort(client.RemoteAddr().String())
	if _, err := client.Dial("tcp", "127.0.0.1:"+port); err != nil {
		t.Error(err)
	}
	// Both of these would reach the host's own port, if they were dialled.
	for _, host := range []string{"LOCALHOST", "0.0.0.0"} {
		_, err := client.Dial("tcp", host+":"+port)
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); !ok || refusal.Reason != ssh.Prohibited {
			t.Errorf("%s: got %v", host, err)
		}
	}
}

func TestSFTPStaysInTheHostsFolder(t *testing.T) {
	outer := t.TempDir()
	home := filepath.Join(outer, "home")
	err := errors.Join(
		os.Mkdir(home, 0o700),
		os.WriteFile(outer+"/secret", nil, 0o600),
		os.WriteFile(home+"/own", nil, 0o600),
		os.Symlink(outer, home+"/link"),
	)
	if err != nil {
		t.Fatal(err)
	}
	files, err := sftp.NewClient(logIn(t, home))
	if err != nil {
		t.Fatal(err)
	}
	for path, inside := range map[string]bool{
		"own":             true,
		"/own":            true,
		"../secret":       false,
		outer + "/secret": false,
		"link/secret":     false,
	} {
		if _, err := files.Open(path); (err == nil) != inside {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
