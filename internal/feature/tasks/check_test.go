package tasks

import (
	"errors"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

// errorMatches reports whether err contains want or, if want is "", whether err is nil.
func errorMatches(err error, want string) bool {
	if want == "" {
		return err == nil
	}
	return err != nil && strings.Contains(err.Error(), want)
}

func TestCheckReportsEachMistakeOnce(t *testing.T) {
	w := fleettest.New(t)
	w.Write("top.yaml", "base: {'*': [broken, good, missing]}")
	w.Write("files/Debian/conf", "")
	w.Write("tasks/base/broken.yaml", "- {name: nothing}")
	w.Write("tasks/base/good.yaml", "- {file: /etc/app/conf, source: conf}\n- {run: reload, when_changed: /etc/app}")
	w.Write("tasks/base/unassigned.yaml", "- {file: /a, source: typo}")
	library, err := Open(w.Config())
	w.Check(err)
	files, errs := library.Check()
	want := []string{"broken.yaml:1: a step needs one of", "has the source typo", `there is no task "missing"`}
	if files != 3 || len(errs) != len(want) {
		t.Fatalf("got %d files and the errors %v", files, errs)
	}
	for i, err := range errs {
		if !errorMatches(err, want[i]) {
			t.Errorf("got %v, want %s", err, want[i])
		}
	}
}

func TestReviewFindsMistakesWithoutLoggingIn(t *testing.T) {
	refuseReboot := func(command string) error {
		if command == "reboot" {
			return errors.New("refused")
		}
		return nil
	}
	const top = "base: {web: [app]}"
	for name, c := range map[string]struct{ top, task, wantErr string }{
		"a valid task":          {top: top, task: "- run: uptime"},
		"no top file":           {task: "- run: uptime", wantErr: "there is no top.yaml"},
		"no entry for the host": {top: "base: {db: [app]}", task: "- run: uptime", wantErr: ErrNothingToApply.Error()},
		"an undecided entry":    {top: "base: {'G@os:Ubuntu': [app]}", task: "- run: uptime"},
		"a refused command":     {top: top, task: "- run: reboot", wantErr: "app.yaml:1: refused"},
		"an unwritten path":     {top: top, task: "- {run: reload, when_changed: /a}", wantErr: "no file step writes"},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Add(providers.Instance{Name: "web"})
			if c.top != "" {
				w.Write("top.yaml", c.top)
			}
			w.Write("tasks/base/app.yaml", c.task)
			library, err := Open(w.Config())
			w.Check(err)
			err = library.review(w.Select(w.Open(), "web"), applyOptions{CheckCommand: refuseReboot})
			if !errorMatches(err, c.wantErr) {
				t.Errorf("got %v, want %q", err, c.wantErr)
			}
		})
	}
}
