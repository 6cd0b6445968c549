package sshrun

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
)

// This file asks a host what must be known around a reboot. A simulated host has no systemd and no package manager.

// maxSystemAnswer bounds the answer to each question. A host with 10,000 units prints about this much.
const maxSystemAnswer = 4 << 20

// askRoot returns the output of a script that only reads, and that runs as root.
func (c *Conn) askRoot(ctx context.Context, as As, script string) (string, error) {
	if c.IsSimulated() {
		return "", nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout := capped.Strict{Limit: maxSystemAnswer, OnFull: stop}
	var stderr capped.Message
	err := c.Run(ctx, Command{Line: script, Sh: true, As: as.Root(), Helper: true, Stdout: &stdout, Stderr: &stderr})
	switch {
	case stdout.Full:
		return "", errors.New("systemd's answer is past the limit of 4 MiB")
	case CommandExit(err) != nil:
		return "", fmt.Errorf("%w: %s", ErrSystemd, stderr.String())
	}
	return string(stdout.Bytes), err
}

// ErrSystemd means that systemd did not answer, as happens for a moment while it starts or is upgraded.
var ErrSystemd = errors.New("systemd did not answer")

// RebootBlockers describes each process that a reboot must wait for: one that holds a shutdown inhibitor in block mode,
// or a package manager's lock.
func (c *Conn) RebootBlockers(ctx context.Context, as As) ([]string, error) {
	answer, err := c.askRoot(ctx, as, script("processes", "package_locks", "reboot_blockers"))
	return parseBlockers(answer), err
}

const busctlString = `("(?:[^"\\]|\\.)*")`

// inhibitor matches one inhibitor as busctl prints it: what, who, why, mode, user id and PID.
var inhibitor = regexp.MustCompile(strings.Repeat(busctlString+" ", 4) + `\d+ (\d+)`)

func parseBlockers(answer string) (blockers []string) {
	for line := range strings.Lines(answer) {
		if managers, found := strings.CutPrefix(strings.TrimSpace(line), "packages "); found {
			blockers = append(blockers, managers+" holds a package manager's lock")
			continue
		}
		for _, m := range inhibitor.FindAllStringSubmatch(line, -1) {
			what, who, why, mode, pid := unquote(m[1]), unquote(m[2]), unquote(m[3]), unquote(m[4]), m[5]
			// An inhibitor in delay mode only asks for a few seconds, and logind grants those by itself.
			if slices.Contains(strings.Split(what, ":"), "shutdown") && strings.HasPrefix(mode, "block") {
				blockers = append(blockers, fmt.Sprintf("%.100s (pid %s) inhibits shutdown: %.200s", who, pid, why))
			}
		}
	}
	return blockers
}

// unquote reads a string as busctl prints it. Unlike Go, it also escapes apostrophes.
func unquote(quoted string) string {
	text, err := strconv.Unquote(strings.NewReplacer(`\\`, `\\`, `\'`, `'`).Replace(quoted))
	if err != nil {
		return quoted
	}
	return text
}

// Systemd is the state of a host's systemd. It is the zero value on a host that has none.
type Systemd struct {
	// State is what "systemctl is-system-running" prints, and Jobs are the units that an unfinished boot is starting.
	State string
	Jobs  []string
	// Units gives the state of each unit that is not inactive, such as "active", "activating" or "failed".
	Units map[string]string
	// Restarted holds the services that systemd has restarted by itself, and that have run for under 30 seconds since.
	Restarted []string
}

// HasBooted reports whether the boot has finished, and no shutdown has begun.
func (s Systemd) HasBooted() bool {
	return s.State == "" || s.State == "running" || s.State == "degraded"
}

// Systemd returns the state of the host's systemd.
func (c *Conn) Systemd(ctx context.Context, as As) (Systemd, error) {
	answer, err := c.askRoot(ctx, as, script("units"))
	return parseSystemd(answer), err
}

func parseSystemd(answer string) Systemd {
	s := Systemd{Units: map[string]string{}}
	for line := range strings.Lines(answer) {
		switch words := strings.Fields(line); {
		case len(words) == 2 && words[0] == "state":
			s.State = words[1]
		case len(words) == 2 && words[0] == "job":
			s.Jobs = append(s.Jobs, words[1])
		case len(words) == 2 && words[0] == "restarted":
			s.Restarted = append(s.Restarted, words[1])
		case len(words) >= 4 && words[0] == "unit":
			s.Units[words[1]] = words[3]
		}
	}
	return s
}
