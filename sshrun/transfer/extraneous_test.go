package transfer

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/pkg/sftp"
)

// A caseInsensitiveLister finds a path in any case, and lists names as they are stored, in lower case.
type caseInsensitiveLister struct{ sftp.FileLister }

func (c caseInsensitiveLister) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	r.Filepath = strings.ToLower(r.Filepath)
	return c.FileLister.Filelist(r)
}

func TestACopyListedInAnotherCaseIsNotExtraneous(t *testing.T) {
	for _, c := range []struct {
		ignoresCase bool
		want        int
	}{
		{ignoresCase: true, want: 1},
		{ignoresCase: false, want: 2},
	} {
		handlers := sftp.InMemHandler()
		if c.ignoresCase {
			handlers.FileList = caseInsensitiveLister{handlers.FileList}
		}
		clientEnd, serverEnd := net.Pipe()
		go func() { _ = sftp.NewRequestServer(serverEnd, handlers).Serve() }()
		client, err := sftp.NewClientPipe(clientEnd, clientEnd)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(client.Mkdir("/assets"), client.Mkdir("/extra")); err != nil {
			t.Fatal(err)
		}
		d := &differ{files: &Files{handles: newSemaphore(1)}}
		root := &remotePath{path: "/", local: &localEntry{childNames: []string{"Assets"}}}
		found, err := d.listExtraneous(t.Context(), client, []*remotePath{root}, 0)
		if err != nil || len(found) != c.want || found[c.want-1].path != "/extra" {
			t.Errorf("ignoring case %t: %d extraneous paths: %v", c.ignoresCase, len(found), err)
		}
		client.Close()
	}
}
