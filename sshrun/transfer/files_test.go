package transfer_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/sshrun/transfer"
)

func fileWith(content string) node { return node{Content: content, Mode: 0o644} }

func folderWith(children map[string]node) node {
	return node{Children: children, Mode: fs.ModeDir | 0o755}
}

// filesUnder returns the relative paths of everything under dir except folders, separated by spaces.
func filesUnder(t *testing.T, dir string) string {
	var paths []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return strings.Join(paths, " ")
}

func TestDownloadExpandsGlobs(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	logs := folderWith(map[string]node{
		"a.log":       fileWith("a"),
		".hidden.log": fileWith("hidden"),
		"broken.log":  {Link: "missing"},
		"web":         folderWith(map[string]node{"error.log": fileWith("e"), "access.log": fileWith("a")}),
		"db":          folderWith(map[string]node{"error.log": fileWith("e")}),
	})
	check(t, logs.create(host.Dir+"/logs"))
	for _, c := range []struct {
		pattern       string
		exclude       []string
		want, wantErr string
	}{
		{pattern: "logs/*.log", want: "a.log"},
		{pattern: "logs/.*.log", want: ".hidden.log"},
		{pattern: "logs/*/error.log", want: "db/error.log web/error.log"},
		{pattern: "logs/[!d]*/", want: "web/access.log web/error.log"},
		{pattern: "logs/*/", exclude: []string{"/access.log"}, want: "db/error.log web/error.log"},
		{pattern: "logs/*/error.log", exclude: []string{"/db"}, want: "web/error.log"},
		{pattern: "logs/*.txt", wantErr: "nothing matches"},
		{pattern: "logs/a*", exclude: []string{"*.log"}, wantErr: "nothing matches that is not excluded"},
		{pattern: "logs/*/../b.log", wantErr: `cannot hold ".."`},
		{pattern: "logs/**/a.log", wantErr: `cannot hold "**"`},
	} {
		local := t.TempDir()
		_, err := files.Download(t.Context(), c.pattern, local, transfer.CopyOptions{Exclude: c.exclude})
		if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%s: got the error %v, want %q", c.pattern, err, c.wantErr)
		}
		if got := filesUnder(t, local); got != c.want {
			t.Errorf("%s: got %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestUploadChoosesItsDestinationLikeScp(t *testing.T) {
	t.Parallel()
	local := t.TempDir()
	check(t, folderWith(map[string]node{"index": fileWith("x")}).create(local+"/site"))
	host := new(sandbox.Host)
	files := openFiles(t, host)
	for i, c := range []struct{ source, remote, want, wantErr string }{
		{source: "site", remote: "new", want: "file new/index"},
		{source: "site", remote: "www", want: "file www/site/index"},
		{source: "site/.", remote: "www", want: "file www/index"},
		{source: "site/index", remote: "www", want: "file www/index"},
		{source: "site/index", remote: "new", want: "file new"},
		{source: "site/index", remote: "new/", want: "file", wantErr: "the folder does not exist"},
		{source: "site", remote: "new/deeper", want: "file", wantErr: "its parent folder does not exist"},
		{source: "site", remote: "file", want: "file", wantErr: "exists and is not a folder"},
	} {
		dir := fmt.Sprint("case", i)
		check(t, folderWith(map[string]node{"www": folderWith(nil), "file": fileWith("")}).create(host.Dir+"/"+dir))
		upload, err := transfer.ListUpload(local+"/"+c.source, transfer.UploadOptions{})
		check(t, err)
		_, err = files.Upload(t.Context(), upload, dir+"/"+c.remote)
		if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%s to %s: got the error %v, want %q", c.source, c.remote, err, c.wantErr)
		}
		if got := filesUnder(t, host.Dir+"/"+dir); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.source, c.remote, got, c.want)
		}
	}
}

func TestChangesWithoutSyncComparesContent(t *testing.T) {
	t.Parallel()
	host := new(sandbox.Host)
	files := openFiles(t, host)
	local := t.TempDir()
	check(t, folderWith(map[string]node{
		"same":   fileWith("one"),
		"edited": fileWith("one"),
		"mode":   fileWith("one"),
		"new":    folderWith(map[string]node{"file": fileWith("one")}),
	}).create(local))
	check(t, folderWith(map[string]node{
		"same":   fileWith("one"),
		"edited": fileWith("two"),
		"mode":   {Content: "one", Mode: 0o600},
	}).create(host.Dir+"/www"))
	var options transfer.UploadOptions
	options.Mode = new(fs.FileMode(0o644))
	upload, err := transfer.ListUpload(local+"/.", options)
	check(t, err)
	changes, err := files.Changes(t.Context(), upload, "www")
	check(t, err)
	const want = "[{replace www/edited} {chmod www/mode} {add www/new/} {add www/new/file}]"
	if got := fmt.Sprint(changes); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
