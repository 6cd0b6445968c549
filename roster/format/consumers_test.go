package format_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/testkit/interop"
	"github.com/cloudroster/roster/internal/testkit/seeded"
	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/roster"
	"github.com/cloudroster/roster/roster/format"
)

// These tests give each format to the program that consumes it, or to a script that processes it in the same way.

const jinjaOverride = "#jinja2:variable_start_string:'[[',variable_end_string:']]'\n[[ 7*7 ]]"

// templateText draws text that Salt or Ansible might evaluate, or treat specially.
func templateText() *rapid.Generator[string] {
	special := rapid.SampledFrom([]string{
		`"""+str(7*7)+"""`, `""`, `\t`, `\u`, "é", " \n", "\n ", "\u00a0", "sdb://a/b", jinjaOverride, "{{ 7*7 }}",
		"all", "ungrouped", "localhost", "provider_p",
		strings.Repeat("a long line ", 4), strings.Repeat("東", 5), strings.Repeat("k", 60),
	})
	pieces := rapid.SliceOfN(rapid.OneOf(seeded.Text(), special), 1, 3)
	return rapid.Map(pieces, func(p []string) string { return strings.Join(p, "") })
}

// cloud is the part of a host's facts that these tests compare.
type cloud struct {
	Name    string            `json:"cloud_name"`
	IPv6    string            `json:"ipv6"`
	Account string            `json:"account"`
	Tags    map[string]string `json:"tags"`
}

// checkClouds compares what a consumer saw, by instance id, with the hosts.
func checkClouds(t *testing.T, hosts []*roster.Host, seen []byte) {
	t.Helper()
	want := map[string]cloud{}
	got := map[string]cloud{}
	for _, h := range hosts {
		want[h.Instance.ID] = cloud{
			Name:    h.Instance.Name,
			IPv6:    h.Instance.IPv6,
			Account: h.Instance.Account,
			Tags:    h.Instance.Tags,
		}
	}
	if err := json.Unmarshal(seen, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func runPython(t *testing.T, program string, input []byte) []byte {
	t.Helper()
	cmd := exec.Command(interop.Python(t), "-X", "utf8", "-W", "error", "-c", program)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// saltSSH renders and loads a roster, and takes each host's minion_opts through a Python literal.
// It drops the first line so that Jinja does run, as it would on concatenated rosters.
const saltSSH = `
import ast, json, sys, jinja2, yaml
text = jinja2.Environment(undefined=jinja2.StrictUndefined).from_string(sys.stdin.read().split("\n", 1)[1]).render()
dumpers = [(yaml.SafeDumper, False)]
if yaml.__with_libyaml__:
    dumpers.append((yaml.CSafeDumper, None))  # which Salt prefers
clouds = {}
for name, entry in yaml.safe_load(text).items():
    options = entry["minion_opts"]
    for dumper, flow in dumpers:
        literal = '"""\n' + yaml.dump(options, Dumper=dumper, default_flow_style=flow) + '"""'
        assert yaml.safe_load(ast.literal_eval(literal)) == options, literal
    cloud = options["grains"]["cloud"]
    assert all(type(key) is str for key in [name, *cloud.get("tags", {})])
    clouds[cloud["instance_id"]] = cloud
json.dump(clouds, sys.stdout)
`

func TestAnyTextReachesASaltTargetUnchangedOrIsLeftOutWithAWarning(t *testing.T) {
	for seed := range 3 {
		content, want := writeAndPrune(t, format.Salt, fleetsWithText(300, templateText()).Example(seed))
		checkClouds(t, want, runPython(t, saltSSH, content))
	}
}

func TestWhichTextStaysInASaltRoster(t *testing.T) {
	stays := map[string]bool{
		`a"""+str(7*7)+"""b`:     false,
		`C:\temp`:                false,
		`é"`:                     false,
		"é\nb":                   false,
		"a \nb":                  false,
		"a\u0085b":               false,
		strings.Repeat("é ", 30): false,

		`{"a":"b"}`:                       true,
		"é":                               true,
		"a\nb":                            true,
		`it's "so"`:                       true,
		"São Paulo":                       true,
		"東京-1":                            true,
		strings.Repeat("a long line ", 9): true,
	}
	for text, want := range stays {
		in := &providers.Instance{ID: "i-1", Name: text, Tags: map[string]string{"Note": text, "Other": "kept"}}
		if text != strings.Repeat("é ", 30) { // PyYAML does not wrap a key of this length, so it would stay
			in.Tags[text] = "x"
		}
		host := &roster.Host{Name: "web", Address: "192.0.2.1", Instance: in}
		content, pruned := writeAndPrune(t, format.Salt, []*roster.Host{host})
		kept := &providers.Instance{ID: "i-1", Tags: map[string]string{"Other": "kept"}}
		if want {
			kept = in
		}
		if diff := cmp.Diff(kept, pruned[0].Instance); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
		checkClouds(t, pruned, runPython(t, saltSSH, content))
	}
}

// The play reads the tags through dict2items, which evaluates their keys as well as their values.
const playbook = `
- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ playbook_dir }}/seen.json"
        content: >-
          {% set seen = {} %}{% for name in groups.all %}{% set c = hostvars[name].cloud %}
          {% set _ = seen.update({c.instance_id: {'cloud_name': c.cloud_name | default(''),
          'ipv6': c.ipv6, 'account': c.account,
          'tags': c.tags | dict2items | items2dict}}) %}{% endfor %}{{ seen | to_json }}
`

// eachAnsible runs a test with Debian's Ansible and with a recent one, whose templating differs.
func eachAnsible(t *testing.T, test func(t *testing.T, bin string)) {
	t.Run("packaged", func(t *testing.T) { test(t, filepath.Dir(interop.Need(t, "ansible"))) })
	t.Run("recent", func(t *testing.T) { test(t, filepath.Dir(interop.Tool(t, "ansible", "ansible"))) })
}

// runAnsible runs a program in dir, on the inventory hosts.yaml there.
func runAnsible(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, append([]string{"-i", "hosts.yaml"}, args...)...)
	cmd.Dir = dir
	cmd.Stderr = t.Output()
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "LC_ALL=C.UTF-8", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func writeFile(t *testing.T, dir, name string, content []byte) {
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnyTextReachesAPlayUnchanged(t *testing.T) {
	eachAnsible(t, func(t *testing.T, bin string) {
		dir := t.TempDir()
		hosts := fleetsWithText(200, templateText()).Example(1)
		hosts[0].Instance.Tags = map[string]string{"Note": jinjaOverride, jinjaOverride: "x"}
		writeFile(t, dir, "hosts.yaml", write(t, format.Ansible, hosts))
		writeFile(t, dir, "play.yaml", []byte(playbook))
		runAnsible(t, dir, bin+"/ansible-playbook", "play.yaml")
		seen, err := os.ReadFile(filepath.Join(dir, "seen.json"))
		if err != nil {
			t.Fatal(err)
		}
		checkClouds(t, hosts, seen)
	})
}

func TestAnInstanceCannotTakeOverAnAnsiblePattern(t *testing.T) {
	config := roster.Config{
		Providers: []*roster.Provider{{Name: "aws"}},
		Groups: []roster.Group{
			{Name: "front", Target: *setting("web-*")},
			{Name: "empty", Target: *setting("nothing")},
		},
	}
	listing := roster.Listing{Source: roster.Source{Provider: "aws"}}
	for _, name := range []string{"web-1", "all", "ungrouped", "front", "provider_aws", "empty", "localhost"} {
		listing.Instances = append(listing.Instances, providers.Instance{
			ID:        "id" + name,
			Name:      name,
			State:     providers.StateRunning,
			PrivateIP: "192.0.2.1",
		})
	}
	inventory, err := config.Resolve([]roster.Listing{listing})
	var content bytes.Buffer
	warnings := 0
	options := format.Options{Config: &config, Warn: func(string) { warnings++ }}
	err = format.Write(&content, format.Ansible, usableHosts(t, inventory, err), options)
	if err != nil || warnings != 6 {
		t.Fatalf("%d warnings, and %v", warnings, err)
	}
	eachAnsible(t, func(t *testing.T, bin string) {
		dir := t.TempDir()
		writeFile(t, dir, "hosts.yaml", content.Bytes())
		for pattern, want := range map[string]string{
			"all":             "hosts (7):",
			"provider_aws":    "hosts (7):",
			"ungrouped,empty": "hosts (0):",
			"front":           "hosts (1):\n    web-1\n",
		} {
			if got := runAnsible(t, dir, bin+"/ansible", "--list-hosts", pattern); !strings.Contains(got, want) {
				t.Errorf("%s selects %s", pattern, got)
			}
		}
		got := runAnsible(t, dir, bin+"/ansible", "localhost", "-m", "debug", "-a", "var=ansible_connection")
		if !strings.Contains(got, `"local"`) {
			t.Errorf("localhost is not this machine: %s", got)
		}
	})
}

func TestAMachineKeepsItsAnsibleNameUnlessItIsABuiltInGroup(t *testing.T) {
	hosts := []*roster.Host{
		{Name: "all", Address: "a"},
		{Name: "db", Address: "b", Groups: []string{"db"}},
		{Name: "localhost", Address: "c"},
	}
	content := write(t, format.Ansible, hosts)
	index, _ := format.Index(content)
	names := slices.Sorted(maps.Keys(index))
	groupIsRenamed := bytes.Contains(content, []byte(`"db_`))
	if !slices.Equal(names, []string{"all-host", "db", "localhost"}) || !groupIsRenamed {
		t.Errorf("got\n%s", content)
	}
}

func TestAnsibleBecomePassword(t *testing.T) {
	password := &tree.Node{Kind: tree.String, Key: "ansible_become_password", Text: "own"}
	own := &tree.Node{Kind: tree.Map, Items: []*tree.Node{password}}
	for want, h := range map[string]*roster.Host{
		`"hush"`: {Sudo: new(true)},
		`"own"`:  {Sudo: new(true), Vars: own},
		"":       {},
	} {
		h.Name = "web"
		h.Address = "192.0.2.1"
		h.Password = "hush"
		_, got, _ := strings.Cut(string(write(t, format.Ansible, []*roster.Host{h})), "ansible_become_password: ")
		if strings.TrimSpace(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyTextReadsBackFromJSON(t *testing.T) {
	const program = `import json, sys
json.dump({h["cloud"]["instance_id"]: h["cloud"] for h in json.load(sys.stdin)["hosts"]}, sys.stdout)`
	hosts := fleetsWithText(300, templateText()).Example(1)
	checkClouds(t, hosts, runPython(t, program, write(t, format.JSON, hosts)))
}

func TestSSHReadsBackItsConfig(t *testing.T) {
	ssh := interop.Need(t, "ssh")
	dir := t.TempDir()
	hosts := fleetsWithText(60, templateText()).Example(1)
	writeFile(t, dir, "config", write(t, format.SSHConfig, hosts))
	for _, h := range hosts {
		out, err := exec.Command(ssh, "-G", "-F", filepath.Join(dir, "config"), "--", h.Name).CombinedOutput()
		for _, want := range []string{
			"\nhostname " + h.Address + "\n",
			"\nidentityfile " + strings.ReplaceAll(h.PrivateKey, "%", "%%") + "\n",
		} {
			if err != nil || !strings.Contains(string(out), want) {
				t.Fatalf("%s: %v; no %q in\n%s", h.Name, err, want, out)
			}
		}
	}
}
