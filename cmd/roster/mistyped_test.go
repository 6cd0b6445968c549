package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/testkit"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
)

// validExclusions each select web-1 and spare db-1.
var validExclusions = []string{
	"not db-1",
	"not db-*",
	"not L@db-1,cache-1",
	"not E@^db",
	"not tag.Env=prod",
	"tag.Env!=prod",
	"not tag.Env={prod,canary}",
	"not type=large",
	"not G@tags:Role:database",
	"not @critical",
	"*-1 and not (tag.Role=database or cache-*)",
}

// A place is somewhere that a target can be written. TARGET stands for it, in the arguments and in the file.
type place struct {
	args          string
	file, content string
}

const moreConfig = "conf/config.d/place.yaml"

var places = map[string]place{
	"run":           {args: "run TARGET -- true"},
	"put":           {args: "put TARGET key.pub copy"},
	"apply":         {args: "apply TARGET work"},
	"shell":         {args: "shell TARGET"},
	"gen":           {args: "gen TARGET"},
	"sync":          {args: "sync TARGET -o roster --force"},
	"schedule add":  {args: "schedule add TARGET job --every 1d -- true"},
	"provider flag": {args: "run TARGET --provider aws -- true"},
	"partial":       {args: "run TARGET --allow-partial -- true"},
	"roster file":   {args: "run TARGET --roster-file fleet.json -- true"},
	"group":         {"run @safe -- true", moreConfig, `groups: {safe: "TARGET"}`},
	"group in gen":  {"gen @safe", moreConfig, `groups: {safe: "TARGET"}`},
	"keyed group":   {"run @in_aws -- true", moreConfig, `keyed_groups: [{name: "in_{provider}", match: "TARGET"}]`},
	"only":          {"run * -- true", moreConfig, `providers: {aws: {only: "TARGET"}}`},
	"profile":       {"run profile=safe -- true", moreConfig, `profiles: {safe: {match: "TARGET", ssh_username: alice}}`},
	"via": {
		"ping behind",
		moreConfig,
		`hosts: {behind: {host: 127.0.0.1, ssh_port: 9, via: "name!=behind and (TARGET)"}}`,
	},
	"schedule":     {"schedule run job", moreConfig, `schedules: {job: {target: "TARGET", every: 1d, command: "true"}}`},
	"top":          {"apply *", "conf/top.yaml", `base: {"TARGET": [work]}`},
	"top in a job": {"schedule run all", "conf/top.yaml", `base: {"TARGET": [work]}`},
}

// mistype makes one slip of the keyboard in one word of text.
func mistype(random *rand.Rand, text string) string {
	words := regexp.MustCompile(`[A-Za-z]{2,}`).FindAllStringIndex(text, -1)
	word := words[random.IntN(len(words))]
	at := word[0] + random.IntN(word[1]-word[0]-1)
	this := text[at : at+1]
	next := text[at+1 : at+2]
	other := string(rune('a' + random.IntN(26)))
	slips := []string{
		next + this,
		next,
		this,
		this + this + next,
		other + next,
		this + other,
		strings.ToUpper(this) + next,
		this + other + next,
	}
	if mistyped := text[:at] + slips[random.IntN(len(slips))] + text[at+2:]; mistyped != text {
		return mistyped
	}
	return mistype(random, text)
}

// A typoWorld has a host that is meant to be reached, and one that is meant to be spared.
type typoWorld struct {
	t       *testing.T
	work    string
	command func(...string) *exec.Cmd
	hosts   map[string]*sandbox.Host
}

func newTypoWorld(t *testing.T) *typoWorld {
	work, cloud, key, command := startWorld(t)
	w := &typoWorld{t, work, command, map[string]*sandbox.Host{}}
	ports := "hosts:\n"
	for name, in := range map[string]providers.Instance{
		"web-1":   {ID: "i-0001", Type: "small", Tags: map[string]string{"Env": "staging", "Role": "frontend"}},
		"cache-1": {ID: "i-0003", State: "stopped"},
		"db-1":    {ID: "i-0002", Type: "large", Tags: map[string]string{"Env": "prod", "Role": "database"}},
	} {
		h := &sandbox.Host{Name: name, Dir: t.TempDir(), Authorize: key.Accept()}
		must(t, h.Start())
		t.Cleanup(h.Close)
		w.hosts[name] = h
		in.Name = name
		in.State = cmp.Or(in.State, "running")
		in.Driver = "ec2"
		in.Account = sandbox.DefaultAccount
		in.Region = "us-east-1"
		in.PrivateIP = "127.0.0.1"
		cloud.Add(sandbox.Instance{Instance: in})
		ports += fmt.Sprintf("  %s: {ssh_port: %d}\n", name, h.Port())
	}
	w.write("conf/config.d/fleet.yaml", ports+`groups: {critical: db-1}
schedules: {all: {target: "*", every: 1d, apply: true}}`)
	w.write("conf/tasks/base/work.yaml", "- run: touch applied")
	fleet, err := command("gen", "--format", "json").Output()
	must(t, err)
	w.write("fleet.json", string(fleet))
	return w
}

func (w *typoWorld) write(name, content string) {
	path := filepath.Join(w.work, name)
	must(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(w.t, os.WriteFile(path, []byte(content), 0o600))
}

// reached uses a target in a place, and returns the hosts that were worked on, or
// were written to a roster or given a job.
func (w *typoWorld) reached(p place, target string) (names []string, output []byte) {
	for _, leftover := range []string{"roster", "conf/schedule.d"} {
		must(w.t, os.RemoveAll(filepath.Join(w.work, leftover)))
	}
	if p.file != "" {
		w.write(p.file, strings.ReplaceAll(p.content, "TARGET", target))
	}
	args := strings.Fields(p.args)
	if i := slices.Index(args, "TARGET"); i >= 0 {
		args[i] = target
	}
	cmd := w.command(args...)
	if args[0] == "shell" {
		cmd.Stdin = strings.NewReader("true\n")
	}
	output, _ = cmd.CombinedOutput() // it may refuse, and need not
	synced, _ := os.ReadFile(filepath.Join(w.work, "roster"))
	for name, h := range w.hosts {
		_, noJob := os.Stat(filepath.Join(w.work, "conf/schedule.d", name))
		applied := os.Remove(filepath.Join(h.Dir, "applied")) == nil
		// apply logs in to each host of its own target, whatever the top file then gives it.
		loggedIn := h.Logins.Swap(0) > 0 && p.file != "conf/top.yaml"
		listed := bytes.Contains(append(synced, output...), []byte(`"`+name+`":`))
		if loggedIn || applied || listed || noJob == nil {
			names = append(names, name)
		}
	}
	return names, output
}

func TestAMistypedExclusionReachesNoExcludedHost(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for seed, name := range slices.Sorted(maps.Keys(places)) {
		t.Run(name, func(t *testing.T) {
			w := newTypoWorld(t)
			random := rand.New(rand.NewPCG(22, uint64(seed)))
			for _, valid := range validExclusions {
				if strings.Contains(valid, " @") && slices.Contains([]string{"only", "profile", "keyed group"}, name) {
					continue // these are tested before groups are known
				}
				if got, output := w.reached(places[name], valid); !slices.Equal(got, []string{"web-1"}) {
					t.Fatalf("%q reached %q, and printed:\n%s", valid, got, output)
				}
				for range 4 {
					mistyped := mistype(random, valid)
					if got, output := w.reached(places[name], mistyped); slices.Contains(got, "db-1") {
						t.Errorf("%q reached db-1, and printed:\n%s", mistyped, output)
					}
				}
			}
		})
	}
}
