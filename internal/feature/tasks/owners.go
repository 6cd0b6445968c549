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
	answer     capped.Message
}

// compareOwners fills in the ownerDiff of each comparison. SFTP gives only numeric ids,
// so the names are checked by a script, which covers the whole batch.
func (a *applier) compareOwners(ctx context.Context, batch []*comparison) error {
	var checks []*ownerCheck
	for _, c := range batch {
		s := c.action.step
		exists := c.err == nil && c.file.Info != nil
		if exists && s.owner != "" {
			checks = append(checks, &ownerCheck{comparison: c, kind: "user", name: s.owner})
		}
		if exists && s.group != "" {
			checks = append(checks, &ownerCheck{comparison: c, kind: "group", name: s.group})
		}
	}
	sequence := sshrun.Sequence{Functions: ownerScript, As: a.session.As}
	for _, check := range checks {
		call := []string{"owner", fromHome(check.comparison.action.Path), "-" + check.kind, check.name}
		sequence.Steps = append(sequence.Steps, sshrun.Step{Line: shellescape.QuoteCommand(call), Stdout: &check.answer})
	}
	if _, err := a.conn.RunSequence(ctx, sequence); err != nil {
		return err
	}
	for _, check := range checks {
		if check.answer.String() != "yes" {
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
