//go:build bench

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/engine/waves"
	"github.com/cloudroster/roster/internal/store"
	"github.com/cloudroster/roster/internal/store/journal"
	"github.com/cloudroster/roster/sshrun"
)

func (b *bench) journal() {
	const n = 200
	addresses, port, _ := b.openSSH(n)
	b.writeStaticConfig(addresses, port)
	running := func(name, stateDir string) contender {
		args := []string{
			b.roster, "-q", "--state-dir", stateDir,
			"run", "*", "-j", strconv.Itoa(concurrency), "--", "echo ok",
		}
		return contender{name: name, args: args, expect: ": ok$", count: n, skipOtherBuild: true}
	}
	// With a file where the journals' folder should be, a run warns and continues without a journal.
	b.write("blocked/runs", "")
	b.compare("journal: echo ok on 200 OpenSSH hosts",
		running("with no journal", "blocked"),
		running("with its journal", "state"),
	)
}

// locks compares a rollout with a plain run, which takes no lock and records no claims.
func (b *bench) locks() {
	const n = 200
	addresses, port, _ := b.openSSH(n)
	b.writeStaticConfig(addresses, port)
	running := func(name string, flags ...string) contender {
		args := slices.Concat([]string{b.roster, "-q", "--state-dir", "state", "run", "*"}, flags, []string{"--", "echo ok"})
		return contender{name: name, args: args, expect: ": ok$", count: n}
	}
	hooks := []string{"--before", "true", "--after", "true", "--health", "true"}
	b.compare("locks: echo ok on 200 OpenSSH hosts, 50 at once",
		running("a plain run", "-j", "50"),
		running("in waves", "--batch", "50"),
		running("in waves, with hooks and a health check", append(hooks, "--batch", "50")...),
	)
}

func (b *bench) history() {
	const runs, hosts = 10_000, 20
	addresses, port, _ := b.openSSH(1)
	b.writeStaticConfig(addresses, port)
	journals := must(store.Open(b.dir+"/state", store.FleetName{Name: b.dir}).Runs())
	plan := journal.Plan{Hosts: make([]journal.Member, hosts), Waves: waves.Plan(waves.InOrder(hosts), 0, 0)}
	for range runs {
		summary := journal.Summary{
			ID:     journal.NewID(),
			Time:   time.Now(),
			User:   "alice",
			Target: "tag.Role=web",
			Work:   "run uptime",
		}
		w := must(journals.Begin(context.Background(), summary, plan, journal.Options{}))
		for host := range hosts {
			w.Add(journal.Entry{Host: host, Stage: journal.Work, Passed: true, Result: &journal.Result{Status: sshrun.OK}})
		}
		check(w.Close())
	}
	listing := func(name string, args ...string) contender {
		return contender{name: name, args: args, expect: "run uptime", count: runs, skipOtherBuild: true}
	}
	b.compare("history: 10,000 stored runs of 20 hosts",
		listing("bare reading of the headers", b.self, "bare-headers", journals.Dir),
		listing("roster history", b.roster, "--state-dir", "state", "history"),
		listing("roster history --json", b.roster, "--state-dir", "state", "history", "--json"),
	)
	const lines = 100
	input := b.write("lines", "%s", strings.Repeat("echo ok\n", lines))
	withState := func(name, dir string) []contender {
		shell := fmt.Sprintf("exec %s -q --state-dir %s shell '*' < %s", b.roster, dir, input)
		return []contender{
			{name: "run, " + name, args: []string{b.roster, "-q", "--state-dir", dir, "run", "*", "--", "echo ok"},
				expect: "ok$", count: 1},
			{name: "100 lines of shell, " + name, args: []string{"sh", "-c", shell}, expect: "^ok$", count: lines},
		}
	}
	b.compare("history: what the stored runs cost a new one",
		slices.Concat(withState("with none", "empty"), withState("with 10,000", "state"))...)
}

// bareHeaders decodes the first two lines of each journal in a folder, and prints what each run did.
func bareHeaders(args []string) error {
	out := bufio.NewWriter(os.Stdout)
	for _, entry := range must(os.ReadDir(args[0])) {
		file := must(os.Open(filepath.Join(args[0], entry.Name())))
		var summary journal.Summary
		lines := json.NewDecoder(file)
		check(errors.Join(lines.Decode(new(struct{})), lines.Decode(&summary), file.Close()))
		fmt.Fprintln(out, summary.ID, summary.Work)
	}
	return out.Flush()
}
