package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/sshtest"
	"github.com/cloudroster/roster/sshrun"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func check(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// openFiles starts h in a new folder, and opens its files.
func openFiles(t *testing.T, h *sandbox.Host) *transfer.Files {
	h.Name = "h"
	h.Dir = t.TempDir()
	files, err := transfer.Open(t.Context(), sshtest.Dial(t, h), sshrun.As{})
	check(t, err)
	return files
}

// A node is a file, a link or a folder. The generators have few values to choose from,
// so that two random trees often conflict.
type node struct {
	Content, Link string
	Children      map[string]node
	Mode          fs.FileMode
	Year          int
}

func fileGenerator() *rapid.Generator[node] {
	return rapid.Custom(func(t *rapid.T) node {
		return node{
			Content: rapid.SampledFrom([]string{"", "one", "two", strings.Repeat("long", 20_000)}).Draw(t, "content"),
			Mode:    rapid.SampledFrom([]fs.FileMode{0o644, 0o600, 0o555}).Draw(t, "mode"),
			Year:    rapid.IntRange(2020, 2021).Draw(t, "year"),
		}
	})
}

func linkGenerator() *rapid.Generator[node] {
	targets := rapid.SampledFrom([]string{"a", ".", "../outside", "../../outside", "missing"})
	return rapid.Map(targets, func(target string) node { return node{Link: target} })
}

func folderGenerator(depth int) *rapid.Generator[node] {
	return rapid.Custom(func(t *rapid.T) node {
		kinds := []*rapid.Generator[node]{fileGenerator(), linkGenerator()}
		if depth > 0 {
			kinds = append(kinds, folderGenerator(depth-1))
		}
		names := rapid.SampledFrom([]string{"a", "b", "keep", "c d\n*"})
		return node{
			Children: rapid.MapOfN(names, rapid.OneOf(kinds...), 0, 4).Draw(t, "children"),
			Mode:     rapid.SampledFrom([]fs.FileMode{0o755, 0o700}).Draw(t, "mode") | fs.ModeDir,
			Year:     2020,
		}
	})
}

func (n node) create(path string) error {
	if n.Link != "" {
		return os.Symlink(n.Link, path)
	}
	var err error
	if n.Mode.IsDir() {
		err = os.MkdirAll(path, 0o700)
	} else {
		err = os.WriteFile(path, []byte(n.Content), 0o600)
	}
	for name, child := range n.Children {
		err = errors.Join(err, child.create(filepath.Join(path, name)))
	}
	date := time.Date(n.Year, 1, 2, 3, 4, 5, 0, time.UTC)
	return errors.Join(err, os.Chmod(path, n.Mode), os.Chtimes(path, date, date))
}

// snapshot returns a line for each path under top. It leaves out the modification times of folders,
// because rsync does not always set the time of a folder after deleting in it.
func snapshot(t interface{ Fatal(...any) }, top string) (lines []string) {
	check(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		line := fmt.Sprint(strings.TrimPrefix(path, top), " ", info.Mode())
		if link, err := os.Readlink(path); err == nil {
			line += " " + link
		} else if content, err := os.ReadFile(path); err == nil {
			line += fmt.Sprintf(" %d %.9s %d", len(content), content, info.ModTime().Unix())
		}
		lines = append(lines, line)
		return nil
	}))
	return lines
}

func TestSyncGivesTheSameResultAsRsync(t *testing.T) {
	t.Parallel()
	rsync := interop.Need(t, "rsync")
	host := new(sandbox.Host)
	files := openFiles(t, host)
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		work, err := os.MkdirTemp(host.Dir, "")
		check(t, err)
		source := folderGenerator(2).Draw(t, "source")
		old := folderGenerator(2).Draw(t, "old")
		outside := node{Mode: fs.ModeDir | 0o755, Children: map[string]node{"b": {Mode: 0o644}}}
		check(t, source.create(work+"/source"))
		check(t, old.create(work+"/ours"))
		check(t, old.create(work+"/theirs"))
		check(t, outside.create(work+"/outside"))
		o := transfer.UploadOptions{Delete: rapid.Bool().Draw(t, "delete")}
		o.Sync = true
		o.Exclude = rapid.SliceOfN(rapid.SampledFrom([]string{"keep", "/keep", "a/b", "k*"}), 0, 1).Draw(t, "exclude")
		upload, err := transfer.ListUpload(work+"/source/.", o)
		if err != nil {
			t.Skip(err)
		}
		before := snapshot(t, work+"/ours")
		untouched := snapshot(t, work+"/outside")
		remote := filepath.Base(work) + "/ours"
		changes, checkErr := files.Changes(t.Context(), upload, remote)
		if !slices.Equal(snapshot(t, work+"/ours"), before) {
			t.Fatal("the check changed something")
		}
		copied, err := files.Upload(t.Context(), upload, remote)
		after := snapshot(t, work+"/ours")
		if !slices.Equal(snapshot(t, work+"/outside"), untouched) || (err == nil) != (checkErr == nil) {
			t.Fatalf("the folder outside has changed, or the check gave %v and the copy %v", checkErr, err)
		}
		if err != nil { // a folder is in the way of a file. rsync would remove an empty one.
			message := err.Error()
			isExpected := strings.Contains(message, "is not a regular file") || strings.Contains(message, "is excluded")
			if copied.Removed > 0 || !isExpected {
				t.Fatalf("removed %d: %v", copied.Removed, err)
			}
			return
		}
		args := []string{"-rlpt", work + "/source/", work + "/theirs"}
		if o.Delete {
			args = append(args, "--delete")
		}
		for _, glob := range o.Exclude {
			args = append(args, "--exclude", glob)
		}
		out, err := exec.Command(rsync, args...).CombinedOutput()
		if want := snapshot(t, work+"/theirs"); err != nil || !slices.Equal(after, want) {
			t.Fatalf("got  %q\nwant %q\n%v %s", after, want, err, out)
		}
		again, err := files.Changes(t.Context(), upload, remote)
		if slices.Equal(before, after) != (len(changes) == 0) || len(again) > 0 || err != nil {
			t.Fatalf("the check gave %q before, and %q after: %v", changes, again, err)
		}
		compared++
	})
	if compared < 50 {
		t.Errorf("only %d syncs were compared", compared)
	}
}

func TestASyncedDownloadMatchesItsSource(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	rapid.Check(t, func(t *rapid.T) {
		work, err := os.MkdirTemp(host.Dir, "")
		check(t, err)
		check(t, folderGenerator(2).Draw(t, "source").create(work+"/source"))
		remote := filepath.Base(work) + "/source"
		for round := range 2 {
			copied, err := files.Download(t.Context(), remote, work+"/got", transfer.CopyOptions{Sync: true})
			got := snapshot(t, work+"/got/source")
			want := snapshot(t, work+"/source")
			copiedAgain := round == 1 && copied.Files > 0
			if err != nil || !slices.Equal(got, want) || copiedAgain {
				t.Fatalf("got  %q\nwant %q\n%+v, %v", got, want, copied, err)
			}
		}
	})
}

var syncAndDelete = transfer.UploadOptions{CopyOptions: transfer.CopyOptions{Sync: true}, Delete: true}

func TestNothingIsDeletedUnlessEverythingWasCopied(t *testing.T) {
	t.Parallel()
	for name, disrupt := range map[string]func(h *sandbox.Host, cancel func(), local string){
		"interrupted": func(_ *sandbox.Host, cancel func(), _ string) { cancel() },
		"dropped":     func(h *sandbox.Host, _ func(), _ string) { h.Drop() },
		"changed":     func(_ *sandbox.Host, _ func(), local string) { _ = os.Truncate(local+"/large", 1<<20) },
	} {
		// The large file is new, replaces another, or replaces a folder that must be deleted first.
		for old, existing := range map[string]map[string]node{
			"new":    {},
			"file":   {"large": {Mode: 0o644}},
			"folder": {"large": {Mode: fs.ModeDir | 0o755}},
		} {
			t.Run(name+"/"+old, func(t *testing.T) {
				host := new(sandbox.Host)
				local := t.TempDir()
				files := openFiles(t, host)
				children := maps.Clone(existing)
				children["extra"] = node{Mode: 0o644}
				check(t, node{Mode: fs.ModeDir | 0o755, Children: children}.create(host.Dir+"/site"))
				check(t, os.WriteFile(local+"/large", []byte(strings.Repeat("x", 8<<20)), 0o600))
				upload, err := transfer.ListUpload(local+"/.", syncAndDelete)
				check(t, err)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				files.Progress = func(int) { disrupt(host, cancel, local) }
				before := snapshot(t, host.Dir+"/site")
				_, err = files.Upload(ctx, upload, "site")
				after := snapshot(t, host.Dir+"/site")
				if name == "dropped" { // temporary files cannot be removed without a connection
					isTemporary := func(line string) bool { return strings.HasPrefix(line, "/.roster-") }
					after = slices.DeleteFunc(after, isTemporary)
				}
				if err == nil || !slices.Equal(after, before) {
					t.Errorf("got %v and %q, from %q", err, after, before)
				}
			})
		}
	}
}

func TestNothingIsDeletedThroughAFolderThatBecomesALink(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	local := t.TempDir()
	files := openFiles(t, host)
	check(t, os.MkdirAll(host.Dir+"/site/data", 0o755))
	check(t, os.WriteFile(host.Dir+"/site/data/extra", nil, 0o600))
	check(t, os.Mkdir(local+"/data", 0o755))
	check(t, os.WriteFile(local+"/file", []byte("x"), 0o600))
	upload, err := transfer.ListUpload(local+"/.", syncAndDelete)
	check(t, err)
	files.Progress = func(int) {
		_ = os.Rename(host.Dir+"/site/data", host.Dir+"/moved")
		_ = os.Symlink("../moved", host.Dir+"/site/data")
	}
	_, err = files.Upload(t.Context(), upload, "site")
	if _, statErr := os.Stat(host.Dir + "/moved/extra"); err == nil || statErr != nil {
		t.Errorf("got %v and %v", err, statErr)
	}
}
