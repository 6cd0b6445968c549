package tasks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
)

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct{ config, gui, want string }{
		"an environment looks only in itself": {"", "", `there is no task "app" in the environment "gui"`},
		"or where it is told":                 {"environments: {gui: [gui, base]}", "", `base/app: run base ""`},
		"in order":                            {"environments: {gui: [gui, base]}", "- run: gui", `gui/app: run gui ""; base/app: run base ""`},
		"and nowhere else":                    {"environments: {gui: [other]}", "- run: gui", `environment "gui", which looks in other`},
		"content stays as it is":              {"", "- {name: Greet, file: /a, content: '{{ .name }}'}", `gui/app: Greet (file /a) "{{ .name }}"`},
		"unless it is a template":             {"", "- {file: /a, content: '{{ .name }}', template: true}", `file /a "web"`},
		"content may be empty":                {"", "- {file: /a, content: ''}", `file /a ""`},
		"or a number":                         {"", "- {file: /a, content: 010}", `file /a "010"`},
		"but not a map":                       {"", "- {file: /a, content: {a: b}}", "app.yaml:1: content"},
		"absent":                              {"", "- {file: /a, absent: true}", `remove /a ""`},
		"absent alone":                        {"", "- {file: /a, absent: true, content: x}", "needs one of source, data, content and absent"},
		"absent, with no mode":                {"", "- {file: /a, absent: true, mode: '0600'}", "takes no template, mode"},
		"a path is no template":               {"", "- {file: '/{{ .name }}', content: x, template: true}", "neither a template nor a glob"},
		"nor a glob":                          {"", "- {file: /tmp/*, absent: true}", "neither a template nor a glob"},
		"two modes":                           {"", "- {file: /a, content: x, mode: '0600'}\n- {file: /a, content: x, mode: '0644'}", "app.yaml:2: /a is given another mode"},
		"written and removed":                 {"", "- {file: /a, content: ''}\n- {file: /a, absent: true}", "app.yaml:2: /a is both written and removed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := fleettest.New(t)
			w.Add(providers.Instance{Name: "web"})
			w.Write("config.d/more.yaml", c.config)
			w.Write("top.yaml", "gui: {web: [app]}\nbase: {web: [app]}")
			w.Write("tasks/base/app.yaml", "- run: base")
			if c.gui != "" {
				w.Write("tasks/gui/app.yaml", c.gui)
			}
			library, a := assignment(t, w)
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
