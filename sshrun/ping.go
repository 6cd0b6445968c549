package sshrun

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
)

// Ping checks that the host runs this user's commands. It needs sh on the host only if as asks for sudo. If the check
// fails, Ping writes what the host printed to output.
func (c *Conn) Ping(ctx context.Context, as As, output io.Writer) error {
	word := rand.Text()
	var stdout, combined capped.Message
	err := c.Run(ctx, Command{
		Line:   "echo " + word,
		Raw:    !c.SwitchesUser(as),
		As:     as,
		Stdout: io.MultiWriter(&stdout, &combined),
		Stderr: &combined,
		Helper: true,
	})
	// A forced command may echo the line without running it.
	if err == nil && strings.Contains(strings.ReplaceAll(stdout.String(), "echo "+word, ""), word) {
		return nil
	}
	_, _ = io.WriteString(output, combined.Raw())
	if exit := CommandExit(err); err == nil || exit != nil {
		return withExit(notStartedError(combined.String()), exit)
	}
	return err
}
