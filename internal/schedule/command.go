package schedule

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/roster/fleet"
	"github.com/cloudroster/roster/sshrun"
)

// runCommand runs a claimed job's command. A dropped connection or a killed
// roster leaves a command running, so after an unknown outcome it first looks
// on the host for the mark that the job's shell carries in its arguments.
func runCommand(ctx context.Context, session *fleet.Session, start start) error {
	conn, err := session.Conn(ctx)
	if err != nil {
		return err
	}
	if start.last.Lingering {
		// The brackets keep the search from finding itself.
		search := fmt.Sprintf(`{ cat /proc/[0-9]*/cmdline || ps -A -ww -o args; } 2>/dev/null | grep -q 'roster-jo[b]-%s' && echo running; true`, start.last.Mark)
		var answer strings.Builder
		if err := conn.Run(ctx, sshrun.Command{Line: "sh -c " + shellescape.Quote(search), As: session.As, Stdout: &answer}); err != nil {
			return fmt.Errorf("an earlier run was lost, and %w: %w", sshrun.ErrStillRunning, err)
		}
		if strings.HasSuffix(strings.TrimSpace(answer.String()), "running") {
			return fmt.Errorf("not started, because an earlier run was lost and its shell is still there: %w", sshrun.ErrStillRunning)
		}
	}
	// With a line after it, the shell does not replace itself with the command.
	line := start.job.Command + "\n\nexit # roster-job-" + start.last.Mark
	return conn.Run(ctx, sshrun.Command{Line: line, As: session.As, Stdout: session.Stdout, Stderr: session.Stderr})
}
