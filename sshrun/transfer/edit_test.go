package transfer_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

// write returns an edit that writes "new" to a path. In validate, %s is the temporary file.
func write(t *testing.T, files *transfer.Files, path, validate string) transfer.Edit {
	file, err := files.Find(t.Context(), path)
	check(t, err)
	edit := transfer.Edit{File: file, Content: []byte("new"), NewMode: 0o644}
	if validate != "" {
		edit.Validate = func(tempPath string) string { return strings.ReplaceAll(validate, "%s", tempPath) }
	}
	return edit
}

func remove(t *testing.T, files *transfer.Files, path string) transfer.Edit {
	file, err := files.FindEntry(t.Context(), path)
	check(t, err)
	return transfer.Edit{File: file, Remove: true}
}

// contents describes everything under dir, as in "etc/ etc/conf=old".
func contents(t *testing.T, dir string) string {
	var entries []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch content, _ := os.ReadFile(dir + "/" + path); {
		case err != nil || path == ".":
		case entry.IsDir():
			entries = append(entries, path+"/")
		default:
			entries = append(entries, path+"="+string(content))
		}
		return err
	}))
	return strings.Join(entries, " ")
}

func TestEditsAreMadeInOrderUntilOneFails(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	old := fileWith("old")
	check(t, folderWith(map[string]node{"a": old, "gone": old, "c": old, "d": old, "kept": old}).create(host.Dir))
	edits := []transfer.Edit{
		write(t, files, "~/a", ""),
		remove(t, files, "~/gone"),
		write(t, files, "~/made/b.conf", "ls %s | grep -q '^./made/.*[.]conf$' && cat a c %s && test ! -e gone && ! ls .*.conf"),
		write(t, files, "~/c", "exit 3"),
		write(t, files, "~/later.conf", "true"),
		write(t, files, "~/d", ""),
		write(t, files, "~/made/not/made/e", ""),
		remove(t, files, "~/kept"),
	}
	var log strings.Builder
	for i := range edits {
		edits[i].Done = func() { fmt.Fprintf(&log, "[%d]", i) }
	}
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{Stdout: &log})
	const wantErr = "validate did not pass, so the file is untouched: exit 3"
	if result != (transfer.Edited{Done: 3}) || fmt.Sprint(err) != wantErr || log.String() != "[0][1]newoldnew[2]" {
		t.Errorf("got %+v, %v and %q", result, err, &log)
	}
	if got, want := contents(t, host.Dir), "a=new c=old d=old kept=old made/ made/b.conf=new"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnEditThatCannotBeStagedFailsOnlyInItsTurn(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	edits := []transfer.Edit{
		write(t, files, "~/first", ""),
		write(t, files, "~/blocked/second", ""),
		write(t, files, "~/later/third", ""),
	}
	check(t, fileWith("old").create(host.Dir+"/blocked"))
	announced := 0
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{BeforeCommit: func(n int) error {
		announced = n
		return nil
	}})
	if result.Done != 1 || err != nil || announced != 1 {
		t.Errorf("got %+v and %v, after %d edits were announced", result, err, announced)
	}
	result, err = files.Edit(t.Context(), edits[1:], transfer.EditOptions{})
	if result.Done != 0 || fmt.Sprint(err) != "./blocked: it exists and is not a folder" {
		t.Errorf("the rest gave %+v and %v", result, err)
	}
	if got, want := contents(t, host.Dir), "blocked=old first=new"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFileIsNotMovedIntoAFolderThatAppearsAtItsPath(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	edits := []transfer.Edit{write(t, files, "~/a", "mkdir a"), write(t, files, "~/b", "")}
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{})
	if got := contents(t, host.Dir); result != (transfer.Edited{}) || err == nil || got != "a/" {
		t.Errorf("got %+v, %v and %s", result, err, got)
	}
}

func TestADroppedConnectionLeavesEveryRemainingEditInDoubt(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	edits := []transfer.Edit{write(t, files, "~/a", ""), write(t, files, "~/b", "sleep 600"), write(t, files, "~/c", "")}
	edits[0].Done = host.Drop
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{})
	if result != (transfer.Edited{Done: 1, InDoubt: 2}) || sshrun.ResultOf(err).Status != sshrun.Lost {
		t.Errorf("got %+v and %v", result, err)
	}
}

func TestAnEditWritesThroughALinkAndKeepsTheMode(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	check(t, folderWith(map[string]node{"conf": {Content: "old", Mode: 0o600}, "link": {Link: "conf"}}).create(host.Dir))
	_, err := files.Edit(t.Context(), []transfer.Edit{write(t, files, "~/link", "")}, transfer.EditOptions{})
	check(t, err)
	file, err := files.Find(t.Context(), "conf")
	check(t, err)
	content, err := files.Read(t.Context(), file, 100)
	if string(content) != "new" || file.Info.Mode() != 0o600 || err != nil {
		t.Errorf("got %q with the mode %s, and %v", content, file.Info.Mode(), err)
	}
}

func TestAffects(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	check(t, folderWith(map[string]node{
		"v1":      folderWith(map[string]node{"conf": fileWith(""), "alias": {Link: "../current/conf"}}),
		"current": {Link: "v1"},
	}).create(host.Dir))
	for _, c := range []struct {
		earlier transfer.Edit
		later   string
		want    bool
	}{
		{write(t, files, "~/v1/conf", ""), "~/v1/conf", true},
		{write(t, files, "~/v1/conf", ""), "/v1/conf", true}, // the home folder is the root of this host's SFTP
		{write(t, files, "~/v1/conf", ""), "~/current/conf", true},
		{write(t, files, "~/v1/conf", ""), "~/current/alias", true},
		{write(t, files, "~/v1/conf", ""), "~/v1/conf.d/a", false},
		{write(t, files, "~/current/a", ""), "~/current/b", false},
		{write(t, files, "~/current/new", ""), "~/v1/new/below", true},
		{write(t, files, "~/current/new/below", ""), "~/v1/new", true},
		{remove(t, files, "~/current"), "~/v1/alias", true},
		{remove(t, files, "~/current"), "~/v1/conf", false},
		{remove(t, files, "~/current/alias"), "~/v1/conf", false},
	} {
		if got := c.earlier.File.Affects(write(t, files, c.later, "").File); got != c.want {
			t.Errorf("%+v and %s: got %t", c.earlier.File, c.later, got)
		}
	}
}

func TestEditsChangeOnlyTheFilesThatSFTPSees(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host) // its SFTP server is confined to its home folder, and its shell is not
	files := openFiles(t, host)
	outside := t.TempDir()
	for _, dir := range []string{outside, host.Dir + outside} {
		check(t, folderWith(map[string]node{"a": fileWith("old"), "b": fileWith("old"), "c": fileWith("old")}).create(dir))
	}
	edits := []transfer.Edit{write(t, files, outside+"/a", ""), write(t, files, outside+"/b", ""), remove(t, files, outside+"/c")}
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{})
	got := contents(t, outside) + ", " + contents(t, host.Dir+outside)
	if want := "a=old b=old c=old, a=new b=new"; result.Done != 3 || err != nil || got != want {
		t.Errorf("got %+v, %v and %s, want %s", result, err, got, want)
	}
}

func TestABatchEndsAtAFileThatChangedDuringAnEarlierValidate(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	check(t, fileWith("old").create(host.Dir+"/b"))
	edits := []transfer.Edit{write(t, files, "~/a", "sleep 0.05; chmod 600 b"), write(t, files, "~/b", "")}
	result, err := files.Edit(t.Context(), edits, transfer.EditOptions{})
	if got := contents(t, host.Dir); result != (transfer.Edited{Done: 1}) || err != nil || got != "a=new b=old" {
		t.Errorf("got %+v, %v and %s", result, err, got)
	}
}
