package tasks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
)

func TestFileSteps(t *testing.T) {
	// Before each step, ~/conf contains "old" and belongs to the current user.
	for name, c := range map[string]struct {
		step                    string
		check                   bool
		wantStatus, wantContent string
	}{
		"the same content":  {step: "content: old", wantStatus: Unchanged, wantContent: "old"},
		"another mode":      {step: "content: old, mode: '0640'", wantStatus: Changed, wantContent: "old"},
		"absent":            {step: "absent: true", wantStatus: Changed},
		"validate succeeds": {step: "content: new, validate: grep new %s", wantStatus: Changed, wantContent: "new"},
		"validate fails":    {step: "content: new, validate: grep old %s", wantStatus: Failed, wantContent: "old"},
		"the same owner": {
			step:        fmt.Sprintf("content: old, owner: '%d'", os.Getuid()),
			wantStatus:  Unchanged,
			wantContent: "old",
		},
		"another owner": {
			step:        fmt.Sprintf("content: old, owner: '%d'", os.Getuid()+1),
			check:       true,
			wantStatus:  WouldChange,
			wantContent: "old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			conf := filepath.Join(w.Start("web").Dir, "conf")
			w.Check(os.WriteFile(conf, []byte("old"), 0o600))
			w.Write("top.yaml", "base: {'*': [app]}")
			w.Write("tasks/base/app.yaml", "- {file: ~/conf, "+c.step+"}")
			status := apply(w, c.check)
			content, _ := os.ReadFile(conf)
			if status != c.wantStatus || string(content) != c.wantContent {
				t.Errorf("got %s and %q, want %s and %q", status, content, c.wantStatus, c.wantContent)
			}
		})
	}
}

func TestConsecutiveFileStepsShareTheirCommands(t *testing.T) {
	commandsFor := func(files int) (created, changed int64) {
		w := fleettest.New(t)
		host := w.Start("web")
		w.Write("top.yaml", "base: {'*': [app]}")
		applyContent := func(content string) int64 {
			var steps strings.Builder
			for i := range files {
				fmt.Fprintf(&steps, "- {file: ~/etc/%d, content: %s, owner: '%d', validate: grep %[2]s %%s}\n",
					i, content, os.Getuid())
			}
			w.Write("tasks/base/app.yaml", steps.String()+"- {run: 'true', when_changed: ~/etc}")
			host.Commands.Store(0)
			if got := apply(w, false); got != strings.Repeat("changed, ", files)+"changed" {
				t.Fatalf("got %s", got)
			}
			return host.Commands.Load()
		}
		return applyContent("one"), applyContent("two")
	}
	createdOne, changedOne := commandsFor(1)
	createdMany, changedMany := commandsFor(10)
	if createdMany != createdOne || changedMany != changedOne {
		t.Errorf("one file takes %d and %d commands, and ten take %d and %d", createdOne, changedOne, createdMany, changedMany)
	}
}

func TestAFailedFileStepStopsTheRestAndLeavesOnlyTheRightHandlerPending(t *testing.T) {
	w := fleettest.New(t)
	home := w.Start("web").Dir
	w.Check(os.WriteFile(filepath.Join(home, "same"), []byte("x"), 0o600))
	w.Write("top.yaml", "base: {'*': [app]}")
	const task = `
- {file: ~/first, content: x}
- {file: ~/same, content: x}
- {file: ~/second, %s}
- {file: ~/third, %s}
- {run: echo first, when_changed: ~/first}
- {run: echo later, when_changed: [~/second, ~/third]}`
	w.Write("tasks/base/app.yaml", fmt.Sprintf(task, "content: x, validate: false %s", "content: x"))
	if got, want := apply(w, false), "changed, unchanged, failed, not run, not run, not run"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	w.Write("tasks/base/app.yaml", fmt.Sprintf(task, "absent: true", "absent: true"))
	if got, want := apply(w, false), "unchanged, unchanged, unchanged, unchanged, changed, unchanged"; got != want {
		t.Errorf("then got %s, want %s", got, want)
	}
}

func TestFileStepsThatMayHaveBeenAppliedAreNotReportedAsNotRun(t *testing.T) {
	w := fleettest.New(t)
	host := w.Start("web")
	w.Write("top.yaml", "base: {'*': [app]}")
	const task = `
- {file: ~/first, %s}
- {file: ~/second, %s}
- {run: "true", when_changed: ~/second}`
	w.Write("tasks/base/app.yaml", fmt.Sprintf(task, "content: x, validate: touch waiting %s; sleep 600", "content: x"))
	go func() {
		for t.Context().Err() == nil {
			if _, err := os.Stat(filepath.Join(host.Dir, "waiting")); err == nil {
				host.Drop()
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
	if got, want := apply(w, false), "failed, failed, not run"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	w.Write("tasks/base/app.yaml", fmt.Sprintf(task, "absent: true", "absent: true"))
	if got, want := apply(w, false), "unchanged, unchanged, changed"; got != want {
		t.Errorf("then got %s, want %s", got, want)
	}
}

func TestAFileStepSeesWhatEarlierStepsDid(t *testing.T) {
	// Before each task, ~/v1/conf contains "old", and ~/current is a link to v1.
	for name, c := range map[string]struct{ task, want, wantContent string }{
		"the same file twice": {
			task:        "- {file: ~/v1/conf, content: new}\n- {file: ~/v1/conf, content: new}",
			want:        "changed, unchanged",
			wantContent: "new",
		},
		"the same file through a link": {
			task:        "- {file: ~/v1/conf, content: new}\n- {file: ~/current/conf, content: old}",
			want:        "changed, changed",
			wantContent: "old",
		},
		"a folder in place of a link": {
			task:        "- {file: ~/current, absent: true}\n- {file: ~/current/conf, content: new}",
			want:        "changed, changed",
			wantContent: "old",
		},
		"a folder in place of a file": {
			task: "- {file: ~/v1/conf, absent: true}\n- {file: ~/v1/conf/below, content: new}",
			want: "changed, changed",
		},
		"a file in the way of a folder": {
			task:        "- {file: ~/new, content: new}\n- {file: ~/new/below, content: new}",
			want:        "changed, failed",
			wantContent: "old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			home := w.Start("web").Dir
			w.Check(os.Mkdir(home+"/v1", 0o700))
			w.Check(os.WriteFile(home+"/v1/conf", []byte("old"), 0o600))
			w.Check(os.Symlink("v1", home+"/current"))
			w.Write("top.yaml", "base: {'*': [app]}")
			w.Write("tasks/base/app.yaml", c.task)
			got := apply(w, false)
			if content, _ := os.ReadFile(home + "/v1/conf"); got != c.want || string(content) != c.wantContent {
				t.Errorf("got %s and %q, want %s and %q", got, content, c.want, c.wantContent)
			}
		})
	}
}
