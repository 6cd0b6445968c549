package sshrun

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/cloudroster/roster/internal/base/capped"
)

// Ping shows that the host runs this user's commands. Unless as asks for sudo, it needs no sh
// there. If it fails, what the host printed is written to output.
func (c *Conn) Ping(ctx context.Context, as As, output io.Writer) error {
	word := rand.Text()
	var stdout, said capped.Message
	err := c.Run(ctx, Command{Line: "echo " + word, Raw: !c.SwitchesUser(as), As: as, Stdout: io.MultiWriter(&stdout, &said), Stderr: &said, Helper: true})
	// A forced command may repeat the line without running it.
	if err == nil && strings.Contains(strings.ReplaceAll(stdout.String(), "echo "+word, ""), word) {
		return nil
	}
	_, _ = io.WriteString(output, said.Raw())
	if exit := OwnExit(err); err == nil || exit != nil {
		return withExit(noProof(said.String()), exit)
	}
	return err
}
