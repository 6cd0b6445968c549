package transfer

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/pkg/sftp"
)

// caseless finds a path in any case, and lists names as they are stored, in lower case.
type caseless struct{ sftp.FileLister }

func (c caseless) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	r.Filepath = strings.ToLower(r.Filepath)
	return c.FileLister.Filelist(r)
}

func TestACopyThatAHostListsInAnotherCaseIsNoExtra(t *testing.T) {
	for ignoresCase, want := range map[bool]int{true: 1, false: 2} {
		handlers := sftp.InMemHandler()
		if ignoresCase {
			handlers.FileList = caseless{handlers.FileList}
		}
		near, far := net.Pipe()
		go func() { _ = sftp.NewRequestServer(far, handlers).Serve() }()
		client, err := sftp.NewClientPipe(near, near)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(client.Mkdir("/assets"), client.Mkdir("/extra")); err != nil {
			t.Fatal(err)
		}
		s := &survey{Files: &Files{handles: newWindow(1)}}
		found, err := s.listExtras(t.Context(), client, []*place{{path: "/", local: &localEntry{names: []string{"Assets"}}}}, 0)
		if err != nil || len(found) != want || found[want-1].path != "/extra" {
			t.Errorf("ignoring case %t: %d extras: %v", ignoresCase, len(found), err)
		}
		client.Close()
	}
}
