package shell

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
)

// maxCommand is Linux's limit on the size of one argument, and so the longest command that a host's shell can be given.
const maxCommand = 128 << 10

// readCommand reads one command. Like sh, it joins a line that ends in a backslash to the next line, so that half of a
// command is never run. It returns "" if Ctrl-C discarded the command, and errQuit at the end of the input.
func (s *Shell) readCommand(ctx context.Context) (string, error) {
	var command strings.Builder
	prompt := s.prompt()
	for {
		line, err := s.readLine(ctx, prompt)
		switch {
		case errors.Is(err, context.Canceled) && ctx.Err() == nil:
			return "", nil
		case errors.Is(err, io.EOF) && command.Len() > 0:
			return "", errors.New("the input ends in the middle of a command, after a backslash")
		case errors.Is(err, io.EOF):
			return "", errQuit
		case err != nil:
			return "", err
		}
		if command.Len()+len(line) > maxCommand {
			return "", errors.New("a command is past the limit of 128 KiB, with its continued lines; use run --script")
		}
		onlyComment := command.Len() == 0 && isComment(line) // a backslash does not continue a comment
		if onlyComment || !endsInContinuation(line) {
			return strings.TrimLeft(command.String()+line, " \t"), nil
		}
		command.WriteString(strings.TrimSuffix(line, `\`))
		prompt = "> "
	}
}

// endsInContinuation reports whether a line ends in a backslash that is not itself escaped.
func endsInContinuation(line string) bool {
	backslashes := len(line) - len(strings.TrimRight(line, `\`))
	return backslashes%2 == 1
}

func (s *Shell) readLine(ctx context.Context, prompt string) (string, error) {
	if s.Terminal != nil {
		var stop context.CancelFunc
		ctx, stop = s.Terminal.Interruptible(ctx)
		defer stop()
	}
	return s.Input.ReadLine(ctx, prompt)
}

var (
	quotedOrArithmetic = regexp.MustCompile(`'[^']*'|"(\\.|[^"\\])*"|\\.|\(\(.*?\)\)`)
	hereDocument       = regexp.MustCompile(`(^|[^<])<<[^<]`)
)

// startsHereDocument reports whether the lines that follow are meant as this line's input.
// They must not be run as commands. A parser would miss the here-document after any syntax that is not bash's.
func startsHereDocument(line string) bool {
	return hereDocument.MatchString(quotedOrArithmetic.ReplaceAllString(line, "x"))
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
