//go:build bench

package main

import (
	"crypto/rand"
	"fmt"
	"strings"
)

const appliedFiles = 50

func (b *bench) farApply() {
	addresses, sshConfig := b.slowLinkHosts(1)
	remote := b.remoteFolder() + "/app"
	var plain, guarded strings.Builder
	for i := range appliedFiles {
		step := fmt.Sprintf(`- {file: %s/%d, source: "%[2]d", mode: "0644", owner: alice`, remote, i)
		fmt.Fprintf(&plain, "%s}\n", step)
		fmt.Fprintf(&guarded, "%s, validate: test -s %%s}\n", step)
	}
	b.write("tasks/base/app.yaml", "%s", &plain)
	b.write("tasks/base/guarded.yaml", "%s- {run: 'true', when_changed: %s}\n", &guarded, remote)
	apply := contender{
		name:   "roster apply",
		args:   []string{b.roster, "apply", "web-0", "app"},
		expect: ": changed .* file ",
		count:  appliedFiles,
	}
	applyGuarded := apply
	applyGuarded.name = "with validate and a handler"
	applyGuarded.args = []string{b.roster, "apply", "web-0", "guarded"}
	ansible := b.ansibleCopy(addresses[0], sshConfig, remote)
	compare := func(title string, before func()) {
		contenders := []contender{b.coldRun()}
		for _, c := range []contender{apply, applyGuarded, ansible} {
			c.before = before
			c.after = func() { b.checkCopy("files/default", remote) }
			contenders = append(contenders, c)
		}
		b.compare(title, contenders...)
	}
	compare("apply: 50 new files, 100 ms away", func() {
		b.writeSources()
		moveAside(remote)
	})
	compare("apply: 50 changed files, 100 ms away", b.writeSources)
	apply.expect = ": unchanged "
	b.compare("apply: 50 files that have not changed, 100 ms away", b.coldRun(), apply)
}

// writeSources gives every source file new content.
func (b *bench) writeSources() {
	for i := range appliedFiles {
		b.write(fmt.Sprint("files/default/", i), "%s\n", strings.Repeat(rand.Text(), 40))
	}
}

// ansibleCopy copies the source files in one task, with pipelining and a ControlMaster, and gathers no facts.
func (b *bench) ansibleCopy(address, sshConfig, remote string) contender {
	arguments := "src=files/default/ dest=" + remote + "/ mode=0644 owner=alice"
	return contender{
		name: "Ansible's copy",
		args: []string{"ansible", "-i", address + ",", "all", "-m", "copy", "-a", arguments},
		env: []string{
			"ANSIBLE_SSH_ARGS=-F " + sshConfig + " -o ControlMaster=auto -o ControlPersist=2s",
			"ANSIBLE_PIPELINING=true",
			"ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3",
		},
		expect: `"changed": true`,
		count:  1,
		slow:   true,
	}
}

func (b *bench) coldRun() contender {
	return contender{
		name:   "roster run",
		args:   []string{b.roster, "run", "web-0", "--", "echo ok"},
		expect: ": ok$",
		count:  1,
	}
}
