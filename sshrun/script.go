package sshrun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// RunScript copies a script to a private temporary file, runs it and removes
// it. The command's Line holds its arguments, and its stdin stays its own.
func (c *Conn) RunScript(ctx context.Context, script []byte, cmd Command) error {
	// Root can read the login user's file; any other user must write it.
	var owner As
	if cmd.Sudo && cmd.SudoUser != "" && cmd.SudoUser != "root" {
		owner = cmd.As
	}
	path, err := c.upload(ctx, script, owner, cmd)
	if err != nil {
		return err
	}
	// Naming the interpreter works where the temporary folder is mounted noexec.
	run := `trap 'rm -f "$0"' EXIT; trap 'exit 143' TERM HUP; ` + shellescape.QuoteCommand(interpreter(script)) + ` "$0" "$@"`
	cmd.Line = shellescape.QuoteCommand([]string{"sh", "-c", run, path}) + " " + cmd.Line
	err = c.Run(ctx, cmd)
	if errors.Is(err, ErrSudo) || errors.Is(err, ErrSudoPassword) || errors.Is(err, ErrSudoTTY) {
		_ = c.Run(ctx, Command{Line: "rm -f " + shellescape.Quote(path), As: owner})
	}
	return err
}

func (c *Conn) upload(ctx context.Context, script []byte, owner As, cmd Command) (path string, err error) {
	// The size is checked so that half a script can never run.
	save := fmt.Sprintf(`f=$(mktemp) && head -c %[1]d >"$f" && [ $(wc -c <"$f") -eq %[1]d ] && printf '\n%%s' "$f" || { rm -f "$f"; exit 1; }`, len(script))
	var out tail
	err = c.Run(ctx, Command{
		Line: "sh -c " + shellescape.Quote(save), As: owner, rawTTY: true,
		Stdin: bytes.NewReader(script), Stdout: &out, Stderr: cmd.Stderr,
	})
	if err != nil {
		return "", fmt.Errorf("copying the script: %w", err)
	}
	// A login script may have printed something first.
	path = out.lastLine()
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
