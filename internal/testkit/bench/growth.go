//go:build bench

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/cloudroster/roster/internal/demo/sandbox"
	"github.com/cloudroster/roster/providers"
)

// lines joins a line for each number below n or, with a step of 2, for each odd one.
func lines(n, step int, line func(k int) string) string {
	var text strings.Builder
	for k := step - 1; k < n; k += step {
		text.WriteString(line(k) + "\n")
	}
	return text.String()
}

// teams serves n GCE instances: appK-1 has the label team=tK. It returns a config for them.
func (b *bench) teams(n int) string {
	cloud := must(sandbox.StartCloud())
	b.Cleanup(cloud.Close)
	cloud.Update(func(s *sandbox.State) {
		for k := range n {
			s.Instances = append(s.Instances, sandbox.Instance{Instance: providers.Instance{
				Driver:    "gce",
				ID:        fmt.Sprint(4000000000000000000 + k),
				Name:      fmt.Sprintf("app%d-1", k),
				State:     providers.StateRunning,
				Account:   "bench",
				Zone:      "us-central1-a",
				Type:      "e2-small",
				PrivateIP: hostAddress(k),
				Tags:      map[string]string{"team": fmt.Sprint("t", k)},
			}})
		}
	})
	key := b.write(fmt.Sprint("key-", n), "%s", cloud.ServiceAccountKey("bench"))
	return fmt.Sprintf(gceConfigFormat, cloud.URL(), key)
}

// growth measures how gen scales when there are ten times as many hosts and rules.
func (b *bench) growth() {
	sizes := []int{700, 7000}
	clouds := map[int]string{}
	for _, n := range sizes {
		clouds[n] = b.teams(n)
	}
	kinds := []struct {
		title, section string
		step           int
		rule           func(k int) string
		expect         string
	}{
		{
			title:  "no rules",
			step:   1,
			rule:   func(int) string { return "" },
			expect: `"groups":\[\]`,
		},
		{
			title:   "a group for each, by tag",
			section: "groups:",
			step:    1,
			rule:    func(k int) string { return fmt.Sprintf("  g%d: tag.team=t%[1]d", k) },
			expect:  `"groups":\["g\d+"\]`,
		},
		{
			title:   "a group for each, by glob",
			section: "groups:",
			step:    1,
			rule:    func(k int) string { return fmt.Sprintf("  g%d: app%[1]d-*", k) },
			expect:  `"groups":\["g\d+"\]`,
		},
		{
			title:   "a profile for each",
			section: "profiles:",
			step:    1,
			rule:    func(k int) string { return fmt.Sprintf("  p%d: {match: tag.team=t%[1]d}", k) },
			expect:  `"profile":\["p\d+"\]`,
		},
		{
			title:   "a via for every second",
			section: "hosts:",
			step:    2,
			rule:    func(k int) string { return fmt.Sprintf("  app%d-1: {via: tag.team=t%d}", k, k-1) },
			expect:  `"gateways"`,
		},
	}
	for i, kind := range kinds {
		var contenders []contender
		for _, n := range sizes {
			rules := lines(n, kind.step, kind.rule)
			config := b.write(fmt.Sprintf("%d-%d.yaml", i, n), "%s%s\n%s", clouds[n], kind.section, rules)
			contenders = append(contenders, contender{
				name:   fmt.Sprint(n, " hosts"),
				args:   []string{b.roster, "-c", config, "gen", "--format", "json"},
				expect: kind.expect,
				count:  n / kind.step,
			})
		}
		b.compare("gen, with "+kind.title, contenders...)
	}
	b.groupsInRosterFiles()
	b.manyGroups()
}

func (b *bench) groupsInRosterFiles() {
	config := b.write("empty.yaml", "defaults: {}\n")
	var contenders []contender
	for _, n := range []int{3000, 30_000} {
		hosts := lines(n, 1, func(k int) string {
			return fmt.Sprintf(`{"name":"h%d","address":%q,"groups":["a%[1]d","b%[1]d"]},`, k, hostAddress(k))
		})
		file := b.write(fmt.Sprint(n, ".json"), "{\"version\": 1, \"hosts\": [\n%s\n]}\n", strings.TrimSuffix(hosts, ",\n"))
		contenders = append(contenders, contender{
			name:   fmt.Sprint(n, " hosts"),
			args:   []string{b.roster, "-c", config, "--roster-file", file, "gen", "--format", "json"},
			expect: `"groups":\["a`,
			count:  n,
		})
	}
	b.compare("gen --roster-file, with two groups for each host", contenders...)
}

// manyGroups puts each of 100,000 hosts in one of 1,000 groups.
func (b *bench) manyGroups() {
	const n, groups = 100_000, 1000
	cloud := b.teams(n)
	rules := lines(groups, 1, func(k int) string {
		if k%2 == 0 {
			return fmt.Sprintf("  g%d: app*%03[1]d-1", k)
		}
		return fmt.Sprintf("  g%d: driver=gce and tag.team=t*%03[1]d", k)
	})
	gen := func(config string) []string { return []string{b.roster, "-c", config, "gen", "--format", "json"} }
	b.compare("gen of 100,000 hosts",
		contender{name: "no groups", args: gen(b.write("none.yaml", "%s", cloud)), expect: `"groups":\[\]`, count: n},
		// The first hundred hosts have too few digits for any group.
		contender{
			name:   "1,000 groups",
			args:   gen(b.write("groups.yaml", "%sgroups:\n%s", cloud, rules)),
			expect: `"groups":\["g\d+"\]`,
			count:  n - 100,
		},
	)
}

// hashed logs in to hosts that a hashed known_hosts lists, as Debian's ssh writes it.
func (b *bench) hashed() {
	const port = 20022
	sizes := []int{500, 5000}
	key := sandbox.NewKey()
	b.write("key", "%s", key.PEM(""))
	var known []string
	for i := range sizes[1] {
		hostKey := sandbox.NewKey()
		h := &sandbox.Host{Listen: fmt.Sprint(hostAddress(i), ":", port), Key: hostKey.Signer, Authorize: key.Accept()}
		check(h.Start())
		b.Cleanup(h.Close)
		known = append(known, knownhosts.HashHostname(knownhosts.Normalize(h.Listen))+" "+hostKey.Authorized())
	}
	var machines, instances []contender
	for _, n := range sizes {
		knownHosts := b.write(fmt.Sprint(n, "/.ssh/known_hosts"), "%s\n", strings.Join(known[:n], "\n"))
		home := filepath.Dir(filepath.Dir(knownHosts))
		run := func(config string) contender {
			return contender{
				name:   fmt.Sprint(n, " hosts"),
				args:   []string{b.roster, "-q", "-c", config, "--state-dir", "state", "run", "*", "--", "echo ok"},
				env:    []string{"HOME=" + home},
				expect: ": ok$",
				count:  n,
				before: func() { check(os.RemoveAll(filepath.Join(b.dir, "state"))) },
			}
		}
		hosts := lines(n, 1, func(i int) string { return fmt.Sprintf("  web-%d: {host: %s}", i, hostAddress(i)) })
		config := b.write(fmt.Sprint(n, "-machines.yaml"), staticConfig, port, hosts)
		machines = append(machines, run(config))
		instances = append(instances, run(b.ec2Config(fmt.Sprint(n, "-instances.yaml"), b.cloud("ec2", n, 0), port)))
	}
	b.compare("run on machines, with a hashed line for each", machines...)
	b.compare("run on new instances, with a hashed line for each", instances...)
}
