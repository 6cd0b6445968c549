package inventory

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/feature/tasks"
	"github.com/cloudroster/roster/internal/testkit/fleettest"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster/fleet"
)

func TestEachValueHasItsOriginAndSecretsAreHidden(t *testing.T) {
	w := fleettest.New(t)
	w.Start("web")
	w.Add(providers.Instance{Name: "id1"})
	w.Write("config.d/more.yaml", `facts: {colour: echo red}
hosts:
  web:
    ssh_username: bob
    ssh_password: hush
    vars: {api_token: hush}
`)
	w.Write("top.yaml", "base: {web: [motd]}")
	w.Write("tasks/base/motd.yaml", "- {file: /etc/motd, source: motd}")
	w.Write("files/default/motd", "hello")
	library, err := tasks.Open(w.Config())
	w.Check(err)
	f := w.Open()
	explanations := []explanation{{}, {Host: w.Select(f, "id2")[0]}}
	read := func(ctx context.Context, s *fleet.Session) error { return explanations[0].Read(ctx, s, library) }
	w.Check(w.Run(f, "web", read, fleet.Rollout{})[0].Err)

	var out strings.Builder
	w.Check(printExplanations(&out, w.Dir, explanations))
	for _, want := range []string{
		`ssh_username +bob +config.d/more.yaml:4 \(host web\)\n +overrode +alice +config.yaml:1 \(defaults\)`,
		`ssh_password +\(hidden\)`,
		`vars.api_token +\(hidden\)`,
		`colour +red`,
		`tried files/web/motd\n(.*\n)? +used  files/default/motd`,
		`id1-id2\n +renamed +id1 is, or ends in, the id of another instance`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) || strings.Contains(out.String(), "hush") {
			t.Errorf("want %s, and no secret, in\n%s", want, &out)
		}
	}
}
