package tasks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestPlans(t *testing.T) {
	// want is part of the list of actions, or part of the error.
	for name, c := range map[string]struct{ config, guiTask, want string }{
		"an environment looks only in its own folder by default": {
			want: `there is no task "app" in the environment "gui"`,
		},
		"an environment falls back along its search path": {
			config: "environments: {gui: [gui, base]}",
			want:   `base/app: run base ""`,
		},
		"the first folder of the search path wins": {
			config:  "environments: {gui: [gui, base]}",
			guiTask: "- run: gui",
			want:    `gui/app: run gui ""; base/app: run base ""`,
		},
		"folders outside the search path are ignored": {
			config:  "environments: {gui: [other]}",
			guiTask: "- run: gui",
			want:    `environment "gui", which looks in other`,
		},
		"content is not rendered by default": {
			guiTask: "- {name: Greet, file: /a, content: '{{ .name }}'}",
			want:    `gui/app: Greet (file /a) "{{ .name }}"`,
		},
		"content is rendered in a template": {
			guiTask: "- {file: /a, content: '{{ .name }}', template: true}",
			want:    `file /a "web"`,
		},
		"content may be empty": {
			guiTask: "- {file: /a, content: ''}",
			want:    `file /a ""`,
		},
		"content may be a number": {
			guiTask: "- {file: /a, content: 010}",
			want:    `file /a "010"`,
		},
		"content cannot be a map": {
			guiTask: "- {file: /a, content: {a: b}}",
			want:    "app.yaml:1: content",
		},
		"an absent file is removed": {
			guiTask: "- {file: /a, absent: true}",
			want:    `remove /a ""`,
		},
		"an absent file cannot have content": {
			guiTask: "- {file: /a, absent: true, content: x}",
			want:    "needs one of source, data, content and absent",
		},
		"an absent file cannot have a mode": {
			guiTask: "- {file: /a, absent: true, mode: '0600'}",
			want:    "takes no template, mode",
		},
		"a path cannot be a template": {
			guiTask: "- {file: '/{{ .name }}', content: x, template: true}",
			want:    "neither a template nor a glob",
		},
		"a path cannot be a glob": {
			guiTask: "- {file: /tmp/*, absent: true}",
			want:    "neither a template nor a glob",
		},
		"a file cannot have two modes": {
			guiTask: "- {file: /a, content: x, mode: '0600'}\n- {file: /a, content: x, mode: '0644'}",
			want:    "app.yaml:2: /a is given another mode",
		},
		"a file cannot be both written and removed": {
			guiTask: "- {file: /a, content: ''}\n- {file: /a, absent: true}",
			want:    "app.yaml:2: /a is both written and removed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Add(providers.Instance{Name: "web"})
			w.Write("config.d/more.yaml", c.config)
			w.Write("top.yaml", "gui: {web: [app]}\nbase: {web: [app]}")
			w.Write("tasks/base/app.yaml", "- run: base")
			if c.guiTask != "" {
				w.Write("tasks/gui/app.yaml", c.guiTask)
			}
			library, a := assignWeb(t, w)
			plan, err := library.Plan(a.Tasks, a.Facts, nil)
			got := fmt.Sprint(err)
			if err == nil {
				var lines []string
				for _, action := range plan.Actions {
					lines = append(lines, fmt.Sprintf("%s: %s %q", action.Task, action, action.content))
				}
				got = strings.Join(lines, "; ")
			}
			if !strings.Contains(got, c.want) || strings.Count(got, "run base") > 1 {
				t.Errorf("got %s", got)
			}
		})
	}
}
