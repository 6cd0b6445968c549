package tasks

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/roster/fleet"
)

// applyToWeb applies the tasks of the host "web".
func applyToWeb(w *fleettest.World, check bool) fleet.Result {
	library, err := Open(w.Config())
	w.Check(err)
	work := func(ctx context.Context, s *fleet.Session) error {
		return library.apply(ctx, s, applyOptions{Check: check, Store: w.Store()})
	}
	return w.Run(w.Open(), "web", work, fleet.Rollout{})[0]
}

// apply is like applyToWeb, but returns only the status of each step.
func apply(w *fleettest.World, check bool) string {
	var statuses []string
	for _, step := range applyToWeb(w, check).Steps {
		statuses = append(statuses, step.Status)
	}
	return strings.Join(statuses, ", ")
}

func TestAHandlerStaysPendingUntilItSucceeds(t *testing.T) {
	w := fleettest.New(t)
	home := w.Start("web").Dir
	w.Write("top.yaml", "base: {'*': [app]}")
	w.Write("files/default/conf", "one")
	w.Write("tasks/base/app.yaml", `
- {file: ~/conf, source: conf}
- {run: test -e ready, when_changed: ~/conf}
- {run: touch last, unless: test -e last}`)
	want := func(check bool, statuses string) {
		t.Helper()
		if got := apply(w, check); got != statuses {
			t.Fatalf("got %s, want %s", got, statuses)
		}
	}
	want(true, "would change, would change, would change")
	want(false, "changed, failed, not run")
	w.Check(os.WriteFile(filepath.Join(home, "ready"), nil, 0o600))
	want(false, "unchanged, changed, changed")
	want(false, "unchanged, unchanged, unchanged")
}

func TestAPendingHandlerSurvivesEdits(t *testing.T) {
	const files = "- {file: ~/conf, content: one}\n- {file: ~/more, content: ''}\n"
	const second = "\n- {run: 'true', when_changed: ~/conf}"
	for name, c := range map[string]struct{ task, edited, want string }{
		"its command": {
			task:   "app",
			edited: "- {run: touch ran, when_changed: ~/conf}" + second,
			want:   "changed, unchanged",
		},
		"its paths": {
			task:   "app",
			edited: "- {run: test -e ready, when_changed: [~/conf, ~/more]}" + second,
			want:   "changed, unchanged",
		},
		"its command and paths": {
			task:   "app",
			edited: "- {run: touch ran, when_changed: [~/more, ~/conf]}",
			want:   "changed",
		},
		"the name of its task": {
			task:   "renamed",
			edited: "- {run: test -e ready, when_changed: ~/conf}" + second,
			want:   "changed, unchanged",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			home := w.Start("web").Dir
			w.Write("top.yaml", "base: {'*': [app]}")
			w.Write("tasks/base/app.yaml", files+"- {run: test -e ready, when_changed: ~/conf}")
			if got, want := apply(w, false), "changed, changed, failed"; got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			w.Check(os.WriteFile(filepath.Join(home, "ready"), nil, 0o600))
			w.Write("top.yaml", "base: {'*': ["+c.task+"]}")
			w.Write("tasks/base/"+c.task+".yaml", files+c.edited)
			w.StateDir = t.TempDir() // as on another machine
			if got, want := apply(w, false), "unchanged, unchanged, "+c.want; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if got := apply(w, false); strings.Contains(" "+got, " changed") {
				t.Errorf("the third apply gave %s", got)
			}
		})
	}
}

func TestACheckoutThatLacksAPendingHandlerLeavesItPending(t *testing.T) {
	w := fleettest.New(t)
	w.Start("web")
	const file = "- {file: ~/conf, content: one}\n"
	w.Write("top.yaml", "base: {'*': [app, app two]}")
	w.Write("tasks/base/app.yaml", file+"- {run: 'false', when_changed: ~/conf}")
	w.Write("tasks/base/app two.yaml", "- {run: 'true', when_changed: ~/conf}")
	if got, want := apply(w, false), "changed, failed, not run"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	w.Write("tasks/base/app.yaml", file)
	const note = "a handler is pending for ~/conf, and base/app no longer has it"
	r := applyToWeb(w, false)
	if len(r.Notes) != 1 || !strings.HasPrefix(r.Notes[0], note) || r.Steps[1].Status != Changed {
		t.Errorf("got the notes %q and the steps %v", r.Notes, r.Steps)
	}
	w.Write("tasks/base/app.yaml", file+"- {run: 'false', when_changed: ~/conf}")
	if got, want := apply(w, false), "unchanged, failed, not run"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAChangeDuringAHandlerLeavesItPending(t *testing.T) {
	w := fleettest.New(t)
	home := w.Start("web").Dir
	w.Write("top.yaml", "base: {'*': [app]}")
	w.Write("files/default/conf", "one")
	w.Write("tasks/base/app.yaml", `
- {file: ~/conf, source: conf}
- {run: "false", unless: test ! -e broken}
- {run: "cp conf loaded; touch reloading; until [ -e resume ]; do sleep 0.01; done", when_changed: ~/conf}`)
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(home, name))
		return err == nil
	}
	first := make(chan string, 1)
	go func() { first <- apply(w, false) }()
	for !exists("reloading") && len(first) == 0 {
		time.Sleep(time.Millisecond)
	}
	w.Write("files/default/conf", "two")
	w.Check(os.WriteFile(filepath.Join(home, "broken"), nil, 0o600))
	second := apply(w, false)
	w.Check(os.Rename(filepath.Join(home, "broken"), filepath.Join(home, "resume")))
	got := strings.Join([]string{<-first, second, apply(w, false)}, "; ")
	if want := "changed, unchanged, changed; changed, failed, not run; unchanged, unchanged, changed"; got != want {
		t.Errorf("got %s", got)
	}
}
