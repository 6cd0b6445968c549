package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cloudroster/roster/internal/testkit/interop"
)

var kills = flag.Int("kills", 12, "how many times TestKillsAgainstOpenSSH kills roster")

// A patchNight is one rollout over real servers, whose reboots it plays.
type patchNight struct {
	*testing.T
	command func(...string) *exec.Cmd
	servers map[string]*interop.SSHD
	random  *rand.Rand
	// log is the file to which hooks, hosts and reboots add a line each: what happened, and to which host.
	log, state string
}

// TestKillsAgainstOpenSSH kills the real binary at random moments of rollouts that have every stage, and resumes them.
func TestKillsAgainstOpenSSH(t *testing.T) {
	t.Parallel()
	work, _, key, command := startWorld(t)
	n := &patchNight{T: t, command: command, servers: map[string]*interop.SSHD{}, random: rand.New(rand.NewPCG(5, 6))}
	config := "defaults: {ssh_username: alice, private_key: ../key}\nhosts:\n"
	for _, name := range []string{"a", "b", "c", "d"} {
		n.servers[name] = interop.StartSSHD(t, key.Authorized())
		config += fmt.Sprintf("  %s: {host: 127.0.0.1, ssh_port: %d}\n", name, n.servers[name].Port)
		must(t, os.WriteFile(n.servers[name].Path("home/alice/name"), []byte(name), 0o644))
	}
	must(t, os.WriteFile(work+"/conf/config.yaml", []byte(config), 0o600))
	killed := 0
	rollouts := 0
	for ; killed < *kills && !t.Failed(); rollouts++ {
		n.log = fmt.Sprint(work, "/log-", rollouts)
		n.state = fmt.Sprint(work, "/state-", rollouts)
		killed += n.rollOut(rollouts%3 != 1, *kills-killed)
	}
	t.Logf("%d kills in %d rollouts", killed, rollouts)
}

// rollOut takes one rollout to its end, and returns how often it killed roster.
func (n *patchNight) rollOut(durable bool, most int) (killed int) {
	note := func(event, host string) string { return "echo " + event + " " + host + " >> " + n.log }
	run := []string{
		"run", "*", "--sudo", fmt.Sprint("--durable=", durable), "--canary", "1", "--batch", "2",
		"--before", note("drain", "$ROSTER_HOST_NAME") + "; sleep 0.1", "--after",
		"sleep 0.1; " + note("undrain", "$ROSTER_HOST_NAME"),
		"--reboot-if", "test -e required", "--reboot-command", "touch asked", "--health", "test ! -e required",
		"--", note("work", "$(cat name)") + "; sleep 0.2; touch required",
	}
	retries := map[string]int{}
	for args := run; ; {
		said, status := n.attempt(args, killed < most)
		switch lost := n.lostAtWork(); {
		case status == 0:
			n.check(durable, retries)
			return killed
		case status > 0 && (durable || len(lost) == 0):
			n.Fatalf("%s: exit %d:\n%s", args[0], status, said)
		case status > 0: // resume has rightly left those hosts alone
			args = []string{"resume", "--retry-lost"}
			for _, host := range lost {
				retries[host]++
			}
			continue
		case lost != nil:
			args = []string{"resume"}
		}
		killed++
	}
}

// attempt runs roster, and perhaps kills it. The status is then -1.
func (n *patchNight) attempt(args []string, kill bool) (said string, status int) {
	var output bytes.Buffer
	cmd := n.command(append([]string{"--state-dir", n.state}, args...)...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	must(n.T, cmd.Start())
	life := 2 * time.Minute
	if kill {
		life = time.Duration(n.random.IntN(1500)) * time.Millisecond
	}
	defer time.AfterFunc(life, func() { _ = cmd.Process.Kill() }).Stop()
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	for {
		select {
		case <-ended:
			return output.String(), cmd.ProcessState.ExitCode()
		case <-time.After(time.Duration(n.random.IntN(200)) * time.Millisecond):
			n.playReboots()
		}
	}
}

func (n *patchNight) playReboots() {
	for name, s := range n.servers {
		if _, err := os.Stat(s.Path("home/alice/asked")); err != nil {
			continue
		}
		s.Down(n)
		log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_APPEND, 0)
		must(n.T, err)
		fmt.Fprintln(log, "reboot", name)
		must(n.T, errors.Join(log.Close(), os.Remove(s.Path("home/alice/asked")), os.Remove(s.Path("home/alice/required"))))
		s.Up()
	}
}

// lostAtWork returns the hosts that were lost in their work. It is nil if roster was killed before it had a journal.
func (n *patchNight) lostAtWork() []string {
	shown, err := n.command("--state-dir", n.state, "show", "--json").Output()
	if err != nil {
		return nil
	}
	lost := []string{}
	for line := range bytes.Lines(shown) {
		var host struct{ Name, Status, Stage string }
		must(n.T, json.Unmarshal(line, &host))
		if host.Status == "lost" && host.Stage == "work" {
			lost = append(lost, host.Name)
		}
	}
	return lost
}

// check compares what really happened with what was asked for.
func (n *patchNight) check(durable bool, retries map[string]int) {
	log, err := os.ReadFile(n.log)
	must(n.T, err)
	events := map[string]string{}
	drained := map[string]bool{}
	for line := range strings.Lines(string(log)) {
		event, host, _ := strings.Cut(strings.TrimSpace(line), " ")
		events[host] = events[host] + event + " "
		drained[host] = true
		if event == "undrain" {
			delete(drained, host)
		}
		// A canary that is lost stays drained, and resume goes on beside it.
		if len(drained) > 2 || len(drained) > 1 && drained["a"] && durable {
			n.Fatalf("too many hosts were drained at once:\n%s", log)
		}
	}
	for name, s := range n.servers {
		want := fmt.Sprintf("^(drain (work )?){0,%d}drain work reboot undrain $", retries[name])
		left, _ := filepath.Glob(s.Path("home/alice/.roster-*"))
		if !regexp.MustCompile(want).MatchString(events[name]) || len(left) > 0 {
			n.Errorf("%s saw %q after %d retries, and has %q left", name, events[name], retries[name], left)
		}
	}
}
