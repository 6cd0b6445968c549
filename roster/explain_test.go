package roster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
)

func TestExplain(t *testing.T) {
	defaults := &roster.Layer{
		Name:        "defaults",
		Users:       setting([]string{"admin", "root"}),
		Route:       setting(roster.Route{ProxyCommand: "nc %h %p"}),
		AnsibleOmit: setting([]string{roster.OmitUser}),
		Vars:        parseYAML(t, "{db: {port: 1, password: hunter2}}"),
	}
	entry := &roster.Layer{
		Name:        "entry",
		Users:       setting([]string{"ann"}),
		Password:    setting[roster.Secret]("hunter2"),
		Route:       setting(roster.Route{Via: "gate"}),
		SSHOptions:  &roster.Setting[[]string]{Value: []string{"SetEnv=T=hunter2"}, Origin: roster.Origin{Env: "OPTS"}},
		AnsibleOmit: setting([]string{roster.OmitHost}),
		Vars:        parseYAML(t, "{db: {port: 2}}"),
	}
	config := roster.Config{Defaults: layers(defaults), Hosts: []*roster.Entry{{Name: "gate", Layers: layers(entry)}}}
	gate := providers.Instance{ID: "i-1", Name: "gate", Login: providers.Login{User: "ubuntu"}}

	var got []string
	for _, e := range selectOne(t, resolve(t, config, gate), "gate").Explain() {
		line := fmt.Sprintf("%s = %s [%s]", e.Key, e.Value, e.Layer)
		for _, old := range e.Overrode {
			line += "; overrode " + old.Value
		}
		got = append(got, line)
	}
	want := []string{
		"host = 10.0.0.1 []",
		"ssh_username = ann [entry]; overrode admin, root; overrode ubuntu",
		"ssh_password = (hidden) [entry]",
		"route (ignored) = via gate [entry]",
		"ssh_options = (hidden) [entry]",
		"route = proxy_command nc %h %p [defaults]",
		"ansible_omit = ansible_host [entry]",
		"ansible_omit = ansible_user [defaults]",
		"vars.db.password = (hidden) []",
		"vars.db.port = 2 []; overrode 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\n\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
