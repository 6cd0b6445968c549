package transfer_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func TestADroppedDownloadLeavesNoFile(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Dir: t.TempDir()}
	local := t.TempDir()
	if err := os.WriteFile(filepath.Join(h.Dir, "big"), make([]byte, 32<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := transfer.Open(t.Context(), sshtest.Dial(t, h), sshrun.As{})
	if err != nil {
		t.Fatal(err)
	}
	files.Progress = func(int) { h.Drop() }
	_, err = files.Download(t.Context(), "big", local, transfer.CopyOptions{})
	if left, _ := os.ReadDir(local); sshrun.ResultOf(err).Status != sshrun.Lost || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestUploadFailsIfAnotherFileIsRenamedOverItsSource(t *testing.T) {
	t.Parallel()
	h := &sandbox.Host{Name: "h", Dir: t.TempDir()}
	local := t.TempDir()
	source := filepath.Join(local, "source")
	next := filepath.Join(local, "next")
	for path, filler := range map[string]string{source: "a", next: "b"} {
		err := os.WriteFile(path, bytes.Repeat([]byte(filler), 4<<20), 0o600)
		if err := errors.Join(err, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))); err != nil {
			t.Fatal(err)
		}
	}
	upload, err := transfer.ListUpload(source, transfer.UploadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	files, err := transfer.Open(t.Context(), sshtest.Dial(t, h), sshrun.As{})
	if err != nil {
		t.Fatal(err)
	}
	files.Progress = func(int) { _ = os.Rename(next, source) } // only the first call succeeds
	_, err = files.Upload(t.Context(), upload, "copy")
	left, _ := os.ReadDir(h.Dir)
	if err == nil || !strings.Contains(err.Error(), "changed during the run") || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
