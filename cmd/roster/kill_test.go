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
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	// log is the file to which hooks, hosts and reboots add a line each: what happened, and to which host.
	log, state string
	// reboots keeps the two operators from playing one reboot twice.
	reboots sync.Mutex
	killed  atomic.Int32
}

// TestKillsAgainstOpenSSH has two people start the same rollout, with every stage, on the same hosts at once.
// It kills their binaries at random moments, and each resumes their own run until it is finished.
func TestKillsAgainstOpenSSH(t *testing.T) {
	t.Parallel()
	work, _, key, command := startWorld(t)
	n := &patchNight{T: t, command: command, servers: map[string]*interop.SSHD{}}
	config := "defaults: {ssh_username: alice, private_key: ../key}\nhosts:\n"
	for _, name := range []string{"a", "b", "c", "d"} {
		n.servers[name] = interop.StartSSHD(t, key.Authorized())
		config += fmt.Sprintf("  %s: {host: 127.0.0.1, ssh_port: %d}\n", name, n.servers[name].Port)
		must(t, os.WriteFile(n.servers[name].Path("home/alice/name"), []byte(name), 0o644))
	}
	must(t, os.WriteFile(work+"/conf/config.yaml", []byte(config), 0o600))
	rounds := 0
	for ; int(n.killed.Load()) < *kills && !t.Failed(); rounds++ {
		n.log = fmt.Sprint(work, "/log-", rounds)
		n.state = fmt.Sprint(work, "/state-", rounds)
		var people sync.WaitGroup
		operators := []*operator{{name: "alice", durable: true}, {name: "bob"}}
		for i, o := range operators {
			o.night = n
			o.random = rand.New(rand.NewPCG(uint64(rounds), uint64(i)))
			o.retries = map[string]int{}
			people.Go(o.rollOut)
		}
		people.Wait()
		n.check(operators)
	}
	t.Logf("%d kills in %d pairs of rollouts", n.killed.Load(), rounds)
}

// An operator takes one rollout to its end.
type operator struct {
	night   *patchNight
	name    string
	durable bool
	random  *rand.Rand
	// retries counts, for each host, how often the operator has asked for lost work to be repeated.
	retries map[string]int
}

func (o *operator) rollOut() {
	n := o.night
	note := func(event, host string) string { return "echo " + event + " " + host + " >> " + n.log }
	args := []string{
		"run", "*", "--sudo", fmt.Sprint("--durable=", o.durable), "--batch", "2", "--lock-wait", "5m",
		"--before", note("drain", "$ROSTER_HOST_NAME") + "; sleep 0.1",
		"--after", "sleep 0.1; " + note("undrain", "$ROSTER_HOST_NAME"),
		"--reboot-if", "test -e required", "--reboot-command", "touch asked", "--health", "test ! -e asked",
		"--", note(o.name, "$(cat name)") + "; sleep 0.2; touch required; " + note("done", "$(cat name)"),
	}
	resume := []string{"resume", "--lock-wait", "5m"}
	for stuck := 0; !n.Failed(); {
		said, status := o.attempt(args, int(n.killed.Load()) < *kills)
		lost, hasRun := o.lostAtWork()
		switch {
		case status == 0:
			return
		case status < 0:
			n.killed.Add(1)
		case stuck == 20:
			n.Errorf("%s of %s: exit %d:\n%s", args[0], o.name, status, said)
		default:
			stuck++
			// The other person's run has left hosts out of service, or this one has lost work. Follow roster's advice.
			if said, status := o.attempt([]string{"release", "@drained", "--lock-wait", "5m"}, false); status != 0 {
				n.Logf("release: exit %d:\n%s", status, said)
			}
			if len(lost) > 0 {
				// Durable work is lost here only if the other person rebooted its host before it had started.
				// So even with a retry, it must start exactly once.
				if !o.durable {
					for _, host := range lost {
						o.retries[host]++
					}
				}
				args = append(slices.Clone(resume), "--retry-lost")
				continue
			}
		}
		if hasRun {
			args = resume
		}
	}
}

func (o *operator) command(args ...string) *exec.Cmd {
	cmd := o.night.command(append([]string{"--state-dir", o.night.state}, args...)...)
	cmd.Env = append(slices.Clone(cmd.Env), "ROSTER_ACTOR="+o.name)
	return cmd
}

// attempt runs roster, and perhaps kills it. The status is then -1.
func (o *operator) attempt(args []string, kill bool) (said string, status int) {
	var output bytes.Buffer
	cmd := o.command(args...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		return err.Error(), 2
	}
	life := 5 * time.Minute
	if kill {
		life = time.Duration(o.random.IntN(1500)) * time.Millisecond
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
		case <-time.After(time.Duration(o.random.IntN(200)) * time.Millisecond):
			o.night.playReboots()
		}
	}
}

func (n *patchNight) playReboots() {
	n.reboots.Lock()
	defer n.reboots.Unlock()
	for name, s := range n.servers {
		if _, err := os.Stat(s.Path("home/alice/asked")); err != nil {
			continue
		}
		s.Down(n)
		log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_APPEND, 0)
		must(n.T, err)
		fmt.Fprintln(log, "reboot", name)
		must(n.T, errors.Join(log.Close(), os.Remove(s.Path("home/alice/asked")),
			os.RemoveAll(s.Path("home/alice/required"))))
		s.Up()
	}
}

// lostAtWork returns the hosts that were lost in their work. hasRun is false if roster was killed before it had a journal.
func (o *operator) lostAtWork() (lost []string, hasRun bool) {
	shown, err := o.command("show", "--json").Output()
	for line := range bytes.Lines(shown) {
		var host struct{ Name, Status, Stage string }
		if json.Unmarshal(line, &host) == nil && host.Status == "lost" && host.Stage == "work" {
			lost = append(lost, host.Name)
		}
	}
	return lost, err == nil
}

// check compares what really happened with what was asked for.
func (n *patchNight) check(operators []*operator) {
	log, err := os.ReadFile(n.log)
	must(n.T, err)
	drained, working := map[string]bool{}, map[string]bool{}
	starts := map[[2]string]int{}
	for line := range strings.Lines(string(log)) {
		event, host, _ := strings.Cut(strings.TrimSpace(line), " ")
		if working[host] && event != "done" {
			n.Fatalf("%s on %s came during its work:\n%s", event, host, log)
		}
		if !drained[host] && event != "drain" && event != "undrain" {
			n.Fatalf("%s on %s came while it was serving:\n%s", event, host, log)
		}
		working[host] = event == "alice" || event == "bob"
		starts[[2]string{event, host}]++
		drained[host] = true
		if event == "undrain" {
			delete(drained, host)
		}
		if len(drained) > 2 {
			n.Fatalf("too many hosts were drained at once:\n%s", log)
		}
	}
	for name, s := range n.servers {
		for _, o := range operators {
			if got := starts[[2]string{o.name, name}]; got < 1 || got > 1+o.retries[name] {
				n.Errorf("the work of %s started %d times on %s, after %d retries:\n%s", o.name, got, name,
					o.retries[name], log)
			}
		}
		if left, _ := filepath.Glob(s.Path("home/alice/.roster-*")); len(left) > 0 || drained[name] {
			n.Errorf("%s has %q left, or is still drained:\n%s", name, left, log)
		}
	}
}
