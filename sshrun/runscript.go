package sshrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// RunScript copies a script to a private temporary file, runs it and removes it.
// cmd.Line holds the script's arguments, which the login shell parses. The script reads cmd.Stdin as its input.
func (c *Conn) RunScript(ctx context.Context, script []byte, cmd Command) error {
	// Root can read a private file of the login user. Any other user must create the file itself.
	var owner As
	if cmd.Sudo && cmd.user() != "root" {
		owner = cmd.As
	}
	path, err := c.uploadScript(ctx, script, owner, cmd)
	if err != nil {
		return err
	}
	cmd.Line = shCommand(runAndRemove(script, shellescape.Quote(path))) + " " + cmd.Line
	err = c.Run(ctx, cmd)
	if IsSudoError(err) || errors.Is(err, ErrNotStarted) { // the script did not run, so it did not remove itself
		_ = c.Run(ctx, Command{Line: "rm -f " + shellescape.Quote(path), Sh: true, As: owner, Helper: true})
	}
	return err
}

// runAndRemove returns sh code that runs a saved copy of script with the shell's own arguments, and then removes it.
// The code calls the interpreter explicitly, so that it works in a folder that is mounted noexec.
func runAndRemove(script []byte, quotedPath string) string {
	remove := shellescape.Quote("rm -f " + quotedPath)
	program := shellescape.QuoteCommand(interpreter(script))
	return fmt.Sprintf(`trap %s EXIT; trap 'exit 143' TERM HUP; %s %s "$@"`, remove, program, quotedPath)
}

var saveScript = script("save_script")

func (c *Conn) uploadScript(ctx context.Context, script []byte, owner As, cmd Command) (path string, err error) {
	save := shscript.WithArgs(saveScript, strconv.Itoa(len(script)))
	var out capped.Message
	err = c.Run(ctx, Command{
		Line:   save,
		Sh:     true,
		As:     owner,
		Stdin:  bytes.NewReader(script),
		Stdout: &out,
		Stderr: cmd.Stderr,
		Binary: true,
		Helper: true,
	})
	if err != nil {
		return "", fmt.Errorf("copying the script: %w", err)
	}
	path = out.Raw()
	if !strings.HasPrefix(path, "/") {
		return "", errors.New("copying the script: the host named no temporary file")
	}
	return path, nil
}

// interpreter reads a #! line as Linux does: a program, and at most one argument.
func interpreter(script []byte) []string {
	first, _, _ := bytes.Cut(script, []byte("\n"))
	line, ok := strings.CutPrefix(string(first), "#!")
	words := strings.Fields(line)
	switch {
	case !ok || len(words) == 0:
		return []string{"sh"}
	case len(words) == 1:
		return words
	}
	return []string{words[0], strings.Join(words[1:], " ")}
}
