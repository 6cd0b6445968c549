package sshrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cloudroster/roster/internal/base/capped"
	"github.com/cloudroster/roster/internal/base/shscript"
)

// RunScript copies a script to a private temporary file, runs it and removes it.
// The command's Line holds its arguments, as the login shell reads them, and its stdin stays its own.
func (c *Conn) RunScript(ctx context.Context, script []byte, cmd Command) error {
	// Root can read the login user's file; any other user must write it.
	var owner As
	if cmd.Sudo && cmd.user() != "root" {
		owner = cmd.As
	}
	path, err := c.upload(ctx, script, owner, cmd)
	if err != nil {
		return err
	}
	cmd.Line = shCommand(runScript(script, shellescape.Quote(path))) + " " + cmd.Line
	err = c.Run(ctx, cmd)
	if slices.ContainsFunc([]error{ErrSudo, ErrSudoPassword, ErrSudoTTY, ErrNotStarted}, func(cause error) bool { return errors.Is(err, cause) }) {
		_ = c.Run(ctx, Command{Line: "rm -f " + shellescape.Quote(path), Sh: true, As: owner, Helper: true})
	}
	return err
}

// runScript returns sh that runs the file that a word names, with its own arguments, and then removes it.
// Naming the interpreter works where the folder is mounted noexec.
func runScript(script []byte, file string) string {
	return fmt.Sprintf(`trap %s EXIT; trap 'exit 143' TERM HUP; %s %s "$@"`, shellescape.Quote("rm -f "+file), shellescape.QuoteCommand(interpreter(script)), file)
}

var saveScript = script("save_script")

func (c *Conn) upload(ctx context.Context, script []byte, owner As, cmd Command) (path string, err error) {
	save := shscript.WithArgs(saveScript, strconv.Itoa(len(script)))
	var out capped.Message
	err = c.Run(ctx, Command{
		Line: save, Sh: true, As: owner, Binary: true, Helper: true,
		Stdin: bytes.NewReader(script), Stdout: &out, Stderr: cmd.Stderr,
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
