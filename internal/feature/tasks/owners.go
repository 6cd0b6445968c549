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

// An ownerTest is a call of the sh function in ownerScript, and the line to report if its answer is no.
type ownerTest struct {
	*comparison
	call, difference string
}

var ownerScript = shscript.Load(scripts, "scripts/owner.sh")

// compareOwners asks about many owners and groups in each command, since SFTP gives only numbers.
func (a *applier) compareOwners(ctx context.Context, batch []*comparison) error {
	var tests []ownerTest
	for _, c := range batch {
		for _, t := range [][2]string{{"user", c.step.owner}, {"group", c.step.group}} {
			if kind, owner := t[0], t[1]; c.exists && owner != "" {
				call := shellescape.QuoteCommand([]string{"owner", fromHome(c.Path), "-" + kind, owner})
				tests = append(tests, ownerTest{c, call, fmt.Sprintf("it does not belong to the %s %s\n", kind, owner)})
			}
		}
	}
	for len(tests) > 0 {
		const longest = 5000 // Dropbear takes 9,000 bytes, once they are escaped
		script := ownerScript
		n := 0
		for ; n < len(tests) && len(script) < longest; n++ {
			script += tests[n].call + "\n"
		}
		if err := a.askOwners(ctx, script, tests[:n]); err != nil {
			return err
		}
		tests = tests[n:]
	}
	return nil
}

func (a *applier) askOwners(ctx context.Context, script string, tests []ownerTest) error {
	out := capped.Buffer{Limit: 1 << 16}
	if err := a.conn.Run(ctx, sshrun.Command{Line: script, Sh: true, As: a.session.As, Stdout: &out}); err != nil {
		return err
	}
	answers := strings.Fields(string(out.Bytes))
	if len(answers) != len(tests) {
		return fmt.Errorf("asked who owns the files, the host said %.200q", out.Bytes)
	}
	for i, t := range tests {
		if answers[i] != "yes" {
			t.owners += t.difference
		}
	}
	return nil
}

// fromHome spells a path for a command, which starts in the home folder.
func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "./" + rest
	}
	return path
}
