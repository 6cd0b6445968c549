package tasks

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
	"github.com/cloudroster/roster/sshrun"
)

var ownerScript = shscript.Load(scripts, "scripts/owner.sh")

// An ownerCheck asks whether one remote file belongs to a user or group.
type ownerCheck struct {
	// comparison receives the result.
	comparison *comparison
	// kind is "user" or "group", and name is the user or group that the file should belong to.
	kind, name string
}

// shellCall returns the line of shell that calls the function in ownerScript.
func (c ownerCheck) shellCall() string {
	path := fromHome(c.comparison.action.Path)
	return shellescape.QuoteCommand([]string{"owner", path, "-" + c.kind, c.name}) + "\n"
}

// compareOwners fills in the ownerDiff of each comparison. SFTP gives only numeric ids,
// so the names are checked by a script, with many files in each command.
func (a *applier) compareOwners(ctx context.Context, batch []*comparison) error {
	var checks []ownerCheck
	for _, c := range batch {
		s := c.action.step
		if c.exists && s.owner != "" {
			checks = append(checks, ownerCheck{comparison: c, kind: "user", name: s.owner})
		}
		if c.exists && s.group != "" {
			checks = append(checks, ownerCheck{comparison: c, kind: "group", name: s.group})
		}
	}
	for len(checks) > 0 {
		const maxScriptLength = 5000 // Dropbear limits a command to 9,000 bytes, counted after escaping
		script := ownerScript
		n := 0
		for n < len(checks) && len(script) < maxScriptLength {
			script += checks[n].shellCall()
			n++
		}
		if err := a.runOwnerChecks(ctx, script, checks[:n]); err != nil {
			return err
		}
		checks = checks[n:]
	}
	return nil
}

// runOwnerChecks runs a script that prints yes or no for each check, and records each no as a difference.
func (a *applier) runOwnerChecks(ctx context.Context, script string, checks []ownerCheck) error {
	out := capped.Buffer{Limit: 1 << 16}
	if err := a.conn.Run(ctx, sshrun.Command{Line: script, Sh: true, As: a.session.As, Stdout: &out}); err != nil {
		return err
	}
	answers := strings.Fields(string(out.Bytes))
	if len(answers) != len(checks) {
		return fmt.Errorf("the host gave an unexpected answer about the files' owners: %.200q", out.Bytes)
	}
	for i, check := range checks {
		if answers[i] != "yes" {
			check.comparison.ownerDiff += fmt.Sprintf("it does not belong to the %s %s\n", check.kind, check.name)
		}
	}
	return nil
}

// fromHome rewrites a leading ~/, which a shell does not expand in quotes, as ./ for a command
// that starts in the home folder.
func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "./" + rest
	}
	return path
}
