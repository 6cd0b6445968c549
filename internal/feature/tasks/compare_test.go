package tasks

import (
	"io/fs"
	"strings"
	"testing"
)

func TestADiffIsShownOnlyForPublicText(t *testing.T) {
	for name, c := range map[string]struct {
		old              string
		oldMode, newMode fs.FileMode
		stepMode         *fs.FileMode
		wantDiff         bool
	}{
		"public text":            {old: "old\n", oldMode: 0o644, newMode: publicMode, wantDiff: true},
		"binary content":         {old: "\x00", oldMode: 0o644, newMode: publicMode},
		"a private remote file":  {old: "old\n", oldMode: 0o640, newMode: publicMode},
		"content with a secret":  {old: "old\n", oldMode: 0o644, newMode: privateMode},
		"a private mode in step": {old: "old\n", oldMode: 0o644, newMode: publicMode, stepMode: new(privateMode)},
	} {
		a := &applier{dryRun: true}
		action := &Action{Path: "/a", step: &step{mode: c.stepMode}, content: []byte("new\n"), newMode: c.newMode}
		got := a.diff(action, []byte(c.old), c.oldMode)
		if c.wantDiff && !strings.Contains(got, "-old\n+new\n") || !c.wantDiff && got != "the content differs\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
