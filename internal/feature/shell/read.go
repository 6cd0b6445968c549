package shell

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
)

// read joins a line that ends in a backslash to the next, as sh would. Half of such a command must not be run.
func (s *Shell) read(ctx context.Context) (string, error) {
	var whole string
	for prompt := s.prompt(); ; prompt = "> " {
		line, err := s.readLine(ctx, prompt)
		switch backslashes := len(line) - len(strings.TrimRight(line, `\`)); {
		case errors.Is(err, context.Canceled) && ctx.Err() == nil:
			return "", nil
		case errors.Is(err, io.EOF) && whole != "":
			return "", errors.New("the input ends in the middle of a command, after a backslash")
		case errors.Is(err, io.EOF):
			return "", errQuit
		case err != nil:
			return "", err
		case backslashes%2 == 0 || whole == "" && isComment(line):
			return strings.TrimLeft(whole+line, " \t"), nil
		}
		whole += line[:len(line)-1]
	}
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

// startsHereDocument reports whether the lines that follow are meant as this one's input.
// They must not be run as commands.
func startsHereDocument(line string) bool {
	return hereDocument.MatchString(quotedOrArithmetic.ReplaceAllString(line, "x"))
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
