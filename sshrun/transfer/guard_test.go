package transfer

import (
	"strings"
	"testing"
)

func TestCheckDestination(t *testing.T) {
	for _, c := range []struct{ name, remote, exclude, wantErr string }{
		{name: ".", remote: "/", wantErr: "deleting is refused in /"},
		{name: ".", remote: "~", wantErr: "deleting is refused in ~"},
		{name: ".", remote: "~/www"},
		{name: "site", remote: "~"},
		{name: ".", remote: "/srv/www", exclude: "/srv/www/uploads", wantErr: `write "/uploads"`},
		{name: ".", remote: "~/www/", exclude: "~/www/cache/", wantErr: `write "/cache/"`},
		{name: ".", remote: "/srv/www", exclude: "/uploads"},
		{name: ".", remote: "site", exclude: "site/uploads"},
	} {
		u := &Upload{name: c.name, folderName: "site", options: UploadOptions{Delete: true}}
		if c.exclude != "" {
			u.options.Exclude = []string{c.exclude}
		}
		err := u.CheckDestination(c.remote)
		if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
