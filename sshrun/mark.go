package sshrun

import (
	"context"
	"regexp"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// markWords returns a wrapper shell that has the mark among its arguments, where [Conn.Marked] finds it. The wrapper
// runs for as long as the command does, even if the command calls exec or survives a signal.
func markWords(mark string) []string {
	if mark == "" {
		return nil
	}
	return []string{shellescape.QuoteCommand([]string{"sh", "-c", `trap : HUP TERM; "$@"; exit`, mark})}
}

// Marked reports whether work that was started with a mark, on any connection, is still running on the host.
func (c *Conn) Marked(ctx context.Context, mark string, as As) (bool, error) {
	if mark == "" || c.options.Raw { // a raw command carries no mark
		return false, nil
	}
	// With brackets around the first character, the pattern does not match the command line of the search itself.
	pattern := "[" + mark[:1] + "]" + regexp.QuoteMeta(mark[1:])
	search := shscript.WithArgs(script("find_mark"), pattern)
	as.Mark = ""
	var answer capped.Message
	err := c.Run(ctx, Command{Line: search, Sh: true, As: as, Helper: true, Stdout: &answer})
	return answer.String() == "yes", err
}
