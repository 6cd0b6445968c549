package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSaltProvidersAndProfiles(t *testing.T) {
	t.Setenv("TEST_ID", "from-env")
	c, err := loadFiles(t, map[string]string{
		"cloud.providers":             "main: {driver: ec2, id: sdb://osenv/TEST_ID, location: eu-west-1}",
		"cloud.providers.d/more.conf": "both: [{provider: ec2}, {driver: linode}]",
		"cloud.profiles": `
base: {size: t3.micro, minion: {master: salt}}
web: {extends: base, provider: main}
db: {provider: 'both:ec2'}
other: {provider: 'both:linode'}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range c.Providers {
		got = append(got, fmt.Sprint("provider ", p.Name, " ", p.Options))
	}
	for _, p := range c.Profiles {
		got = append(got, fmt.Sprintf("profile %s of %s, size %q", p.Name, p.Provider, p.Template.Size))
	}
	const want = `provider main map[id:[from-env] location:[eu-west-1]]
provider both:ec2 map[]
profile web of main, size "t3.micro"
profile db of both:ec2, size ""`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if len(c.warnings) != 1 || !strings.Contains(c.warnings[0], `roster has no driver "linode"`) {
		t.Errorf("got the warnings %q", c.warnings)
	}
}

func TestConfigYAMLTakesPrecedenceOverAMap(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"cloud.providers": "main: {driver: ec2}",
		"cloud.profiles":  "web: {provider: main}\ndb: {provider: main}",
		"config.yaml":     "hosts: {a: {profile: db}}",
		"map":             "web: [a, {b: {ssh_port: 2222}}]",
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, h := range c.Hosts {
		got = append(got, h.Name+"="+h.Profile)
	}
	if got := strings.Join(got, " "); got != "a=db b=web" {
		t.Fatalf("got %s", got)
	}
	if port := c.Hosts[1].Layers[0].Port; port == nil || port.Value != 2222 {
		t.Errorf("got the port %v", port)
	}
}

func TestMistakesInSaltFiles(t *testing.T) {
	tests := []struct{ file, text, want string }{
		{"cloud.providers", "main: {driver: ec3}", `did you mean "ec2"?`},
		{"cloud.providers", "main: {id: a}", "has no driver"},
		{"cloud.providers", "main: [{driver: ec2}, {driver: ec2}]", "two entries for the driver"},
		{"cloud.providers", "main: {driver: ec2, ssh_usernme: a}", `did you mean "ssh_username"?`},
		{"cloud.providers", "main: {driver: ec2, id: sdb://vault/id}", `the sdb profile "vault" is missing`},
		{"cloud.providers", "main: {driver: ec2, id: sdb://osenv/TEST_UNSET}", "set TEST_UNSET in the environment"},
		{"cloud.profiles", "web: {provider: mian}", `did you mean "main"?`},
		{"map", "wbe: [a]", `did you mean "web"?`},
		{"map", "web: ['{{ name }}']", "render the map first"},
	}
	for _, test := range tests {
		files := map[string]string{"cloud.providers": "main: {driver: ec2}", "cloud.profiles": "web: {provider: main}"}
		files[test.file] = test.text
		_, err := loadFiles(t, files)
		if got := fmt.Sprint(err); !strings.Contains(got, test.file+":1: ") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %v, want %q", test.text, err, test.want)
		}
	}
}
